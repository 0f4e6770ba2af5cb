#include "backends/shared/plateaus.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>

#include "core/copy.hpp"
#include "core/job.hpp"

namespace voxmill {
namespace {

using std::uint32_t;
using Places = std::vector<uint32_t>;

/// The least part of a front that is worth a thread.
constexpr std::int64_t kLeastShare = 2048;
constexpr std::size_t kLookahead = 12;

/// Gives `count` steps to the neighbours of `front` that have more, and lists them. Two threads
/// may both list a place, which does no harm.
void advance(uint32_t* steps, std::span<const std::int64_t> ways, std::span<const uint32_t> front,
             uint32_t count, Places& next) {
  std::array<uint32_t, 512> found;
  std::size_t size = 0;
  uint32_t spare = 0;
  for (std::size_t k = 0; k < front.size(); ++k) {
    const uint32_t* const later = steps + front[std::min(k + kLookahead, front.size() - 1)];
    for (const std::int64_t way : ways) {
      __builtin_prefetch(later + way);
      const auto place = static_cast<uint32_t>(front[k] + way);
      const bool is_new = std::atomic_ref(steps[place]).load(std::memory_order_relaxed) > count;
      // A branch here would be wrong half of the time.
      const std::array<uint32_t*, 2> targets{&spare, steps + place};
      std::atomic_ref(*targets[is_new ? 1 : 0]).store(count, std::memory_order_relaxed);
      found[size] = place;
      size += is_new ? 1 : 0;
    }
    if (size + ways.size() < found.size()) continue;
    next.insert(next.end(), found.begin(), found.begin() + static_cast<std::int64_t>(size));
    size = 0;
    stop_if_cancelled();
  }
  for (std::size_t k = 0; k < size; ++k) next.push_back(found[k]);
}

}  // namespace

std::vector<std::int64_t> ways_in(const Lattice& lattice, const pattern::Drainage& drainage) {
  std::vector<std::int64_t> distances;
  for (const Index& way : drainage.ways()) {
    distances.push_back(
        std::inner_product(way.begin(), way.end(), lattice.strides.begin(), std::int64_t{}));
  }
  return distances;
}

void spread_steps(uint32_t* steps, std::span<const std::int64_t> ways, Places sources,
                  std::int64_t threads) {
  if (sources.empty()) return;
  // Those with the fewest steps are the first front, and the others join it in their turn.
  const auto steps_at = [steps](uint32_t place) { return steps[place]; };
  uint32_t count = steps[std::ranges::min(sources, {}, steps_at)];
  std::vector<std::pair<uint32_t, uint32_t>> waiting;
  std::erase_if(sources, [&](uint32_t place) {
    if (steps[place] > count) waiting.emplace_back(steps[place], place);
    return steps[place] > count;
  });
  std::sort(waiting.rbegin(), waiting.rend());

  Places front = std::move(sources);
  Places next;
  std::vector<Places> parts(threads);
  while (!front.empty() || !waiting.empty()) {
    if (front.empty()) count = waiting.back().first;
    for (; !waiting.empty() && waiting.back().first == count; waiting.pop_back())
      front.push_back(waiting.back().second);
    if (++count % 4096 == 0) stop_if_cancelled();
    const std::int64_t size = std::ssize(front);
    const std::int64_t shares = std::min(threads, size / kLeastShare);
    if (shares < 2) {
      next.clear();
      advance(steps, ways, front, count, next);
      front.swap(next);
      continue;
    }
    in_parallel(shares, [&](std::int64_t k) {
      Places part = std::move(parts[k]);
      part.clear();
      advance(steps, ways, {&front[size * k / shares], front.data() + size * (k + 1) / shares},
              count, part);
      parts[k] = std::move(part);
    });
    front.swap(parts[0]);
    for (std::int64_t k = 1; k < shares; ++k)
      front.insert(front.end(), parts[k].begin(), parts[k].end());
  }
}

}  // namespace voxmill
