#pragma once

#include <algorithm>
#include <cstdint>

namespace voxmill::cpu {

/// Calls `function` with the position of each value that is not zero. Long stretches of zeros, as
/// in a histogram of 16 bits, cost little.
template <class T>
void each_non_zero(const T* values, std::int64_t count, const auto& function) {
  constexpr std::int64_t kStretch = 64;
  for (std::int64_t first = 0; first < count; first += kStretch) {
    if (first + kStretch <= count) {
      T any = 0;
      _Pragma("GCC unroll 8") for (std::int64_t i = 0; i < kStretch; ++i) any |= values[first + i];
      if (any == 0) continue;
    }
    for (std::int64_t i = first; i < std::min(first + kStretch, count); ++i) {
      if (values[i] != 0) function(i);
    }
  }
}

}  // namespace voxmill::cpu
