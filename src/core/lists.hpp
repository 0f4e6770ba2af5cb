// Work on long lists, on all cores.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "core/copy.hpp"
#include "core/grid.hpp"

namespace voxmill {

/// Calls `function(part, first, end)` for each stretch of `length` numbers below `count`.
void in_stretches(std::int64_t count, std::int64_t length, const auto& function) {
  in_parallel(divide_up(count, length), [&](std::int64_t part) {
    function(part, part * length, std::min(count, (part + 1) * length));
  });
}

/// Where each group begins among `count` items, and last `count`, as int64 along x. `joins(k)` says
/// whether item `k` belongs with the one before.
Buffer group_starts(std::int64_t count, const auto& joins) {
  constexpr std::int64_t kLength = 1 << 14;
  std::vector<std::int64_t> before(divide_up(count, kLength) + 1);
  in_stretches(count, kLength, [&](std::int64_t part, std::int64_t first, std::int64_t end) {
    std::int64_t found = 0;
    for (std::int64_t k = first; k < end; ++k) found += k == 0 || !joins(k) ? 1 : 0;
    before[part + 1] = found;
  });
  std::partial_sum(before.begin(), before.end(), before.begin());
  Buffer starts = allocate_host(PixelType::int64, {1, 1, 1, before.back() + 1, 1});
  starts.data<std::int64_t>()[before.back()] = count;
  in_stretches(count, kLength, [&](std::int64_t part, std::int64_t first, std::int64_t end) {
    std::int64_t* next = starts.data<std::int64_t>() + before[part];
    const bool are_single = before[part + 1] - before[part] == end - first;
    for (std::int64_t k = first; k < end; ++k) {
      if (are_single || k == 0 || !joins(k)) *next++ = k;
    }
  });
  return starts;
}

}  // namespace voxmill
