#include "backends/cpu/levels.hpp"

#include <atomic>
#include <bit>
#include <cstring>
#include <numeric>

#include "backends/cpu/falling_queue.hpp"
#include "backends/shared/blanks.hpp"
#include "core/copy.hpp"
#include "core/job.hpp"

namespace voxmill::cpu {
namespace {

/// Pairs of sweeps, and floods of all slabs, before one thread floods what is left.
constexpr int kMostSweeps = 24;
constexpr int kMostFloods = 8;
/// How many groups a sweep fetches ahead.
constexpr std::int64_t kAhead = 8;

/// A place in the queue, times this, leaves room for the number of the step that led to it.
constexpr std::int64_t kArrivals = 128;

/// For each step, the numbers of those that lead on from its end to where no step from its start
/// does. A flood has offered the others as much already. The last entry has them all.
std::vector<std::vector<int>> onward_steps(const std::vector<std::int64_t>& steps) {
  std::vector<std::vector<int>> onward(steps.size() + 1);
  for (int next = 0; next < std::ssize(steps); ++next) {
    onward.back().push_back(next);
    for (std::size_t last = 0; last < steps.size(); ++last) {
      const std::int64_t both = steps[last] + steps[next];
      if (both != 0 && std::ranges::count(steps, both) == 0) onward[last].push_back(next);
    }
  }
  return onward;
}

}  // namespace

Levels::Levels(const pattern::Reconstruction& reconstruction, const Shape& shape)
    : lattice_(shape, reconstruction.frame),
      size_(size_of(reconstruction.type)),
      kernels_(find_raising(reconstruction.type)),
      levels_(allocate_host(reconstruction.type, {1, 1, 1, lattice_.count, 1})),
      limits_(allocate_host(reconstruction.type, levels_.shape)),
      is_open_(lattice_.count / kGroup) {
  for (const std::int64_t step : lattice_.steps(reconstruction.connectivity)) {
    steps_.insert(steps_.end(), {-step, step});
    taken_[kForwards].push_back(-step);
    taken_[kBackwards].push_back(step);
    if (step == 1) {
      has_rows_ = true;
      taken_[kForwards].push_back(1);
      taken_[kBackwards].push_back(-1);
    } else if (!rows_.empty() && rows_.back().end == step && step - rows_.back().first < 3) {
      ++rows_.back().end;
    } else {
      rows_.push_back({step, step + 1});
    }
  }
  each_blank(lattice_, [&](std::int64_t first, std::int64_t count) {
    for (const Buffer* places : {&levels_, &limits_})
      std::memset(places->data<std::byte>() + first * size_, 0, count * size_);
  });
}

void Levels::set(const Index& at, const std::byte* seeds, const std::byte* limits,
                 std::int64_t count) {
  const std::int64_t first =
      std::inner_product(at.begin(), at.end(), lattice_.strides.begin(), lattice_.margin);
  std::byte* const to_levels = static_cast<std::byte*>(levels_.memory.get()) + first * size_;
  std::byte* const to_limits = static_cast<std::byte*>(limits_.memory.get()) + first * size_;
  for (std::int64_t x = 0; x < count; x += kGroup) {
    const std::int64_t part = std::min(kGroup, count - x);
    const std::int64_t bytes = x * size_;
    const std::uint64_t open =
        kernels_.begin(seeds + bytes, limits + bytes, part, to_levels + bytes, to_limits + bytes);
    if (open == 0) continue;
    for (const int bit : {std::countr_zero(open), 63 - std::countl_zero(open)})
      std::atomic_ref(is_open_[(first + x + bit) / kGroup]).store(1, std::memory_order_relaxed);
  }
  if (at[kX] + count + 1 == lattice_.padded[kX] && at[kX] + count == lattice_.shape[kX]) {
    std::memset(to_levels + count * size_, 0, size_);
    std::memset(to_limits + count * size_, 0, size_);
  }
}

std::int64_t Levels::sweep(Range groups, Way way, const auto& rose) {
  auto* const levels = levels_.data<std::byte>();
  const auto* const limits = limits_.data<std::byte>();
  std::uint8_t* const is_due = is_due_[way].data();
  const std::int64_t step = way == kForwards ? 1 : -1;
  std::int64_t visits = 0;
  std::int64_t group = way == kForwards ? groups.first : groups.end - 1;
  for (std::int64_t left = groups.end - groups.first; left > 0; --left, group += step) {
    if (is_due[group] == 0) continue;
    is_due[group] = 0;
    if (++visits % (1 << 18) == 0) stop_if_cancelled();
    const std::int64_t bytes = group * kGroup * size_;
    if (left > kAhead && is_due[group + kAhead * step] != 0) {
      const std::int64_t ahead = bytes + kAhead * step * kGroup * size_;
      for (std::int64_t line = 0; line < size_; ++line) {
        __builtin_prefetch(levels + ahead + line * kCacheLine);
        __builtin_prefetch(limits + ahead + line * kCacheLine);
      }
    }
    const std::uint64_t risen =
        kernels_.raise(levels + bytes, limits + bytes, taken_[way], has_rows_);
    if (risen != 0) rose(group, risen);
  }
  return visits;
}

void Levels::alert_neighbours(std::int64_t group, std::uint64_t risen) {
  const std::uint8_t* const is_open = is_open_.data();
  std::uint8_t* const later = is_due_[kForwards].data();
  std::uint8_t* const earlier = is_due_[kBackwards].data();
  const auto alert = [is_open](std::uint8_t* is_due, std::uint64_t low, std::uint64_t high) {
    for (const std::uint64_t other : {low / kGroup, (low + high) / 2 / kGroup, high / kGroup})
      is_due[other] = is_open[other];
  };
  const std::int64_t low = group * kGroup + std::countr_zero(risen);
  const std::int64_t high = group * kGroup + 63 - std::countl_zero(risen);
  for (const Range row : rows_) {
    alert(later, low + row.first, high + row.end - 1);
    alert(earlier, low - row.end + 1, high - row.first);
  }
  if (has_rows_ && risen >> 63 != 0) later[group + 1] = is_open[group + 1];
  if (has_rows_ && risen % 2 != 0) earlier[group - 1] = is_open[group - 1];
}

template <class T>
std::int64_t Levels::flood(Range groups) {
  T* const levels = levels_.data<T>();
  const T* const limits = limits_.data<T>();
  FallingQueue<T> queue;
  std::int64_t visits = 0;
  for (const Way way : {kForwards, kBackwards}) {
    visits += sweep(groups, way, [&](std::int64_t group, std::uint64_t risen) {
      for (; risen != 0; risen &= risen - 1) {
        const std::int64_t place = group * kGroup + std::countr_zero(risen);
        queue.push({levels[place], place * kArrivals + std::ssize(steps_)});
      }
    });
  }
  const std::span<const std::int64_t> steps = steps_;
  const std::vector<std::vector<int>> onward = onward_steps(steps_);
  for (typename FallingQueue<T>::Entry from{}; queue.pop(from);) {
    if (++visits % (1 << 18) == 0) stop_if_cancelled();
    const std::int64_t start = from.item / kArrivals;
    if (levels[start] != from.key) continue;
    for (const int step : onward[from.item % kArrivals]) {
      const std::int64_t place = start + steps[step];
      const T level = std::min(from.key, limits[place]);
      if (level <= levels[place]) continue;
      if (place < groups.first * kGroup) {
        is_due_[kBackwards][place / kGroup] = 1;
      } else if (place >= groups.end * kGroup) {
        is_due_[kForwards][place / kGroup] = 1;
      } else {
        levels[place] = level;
        queue.push({level, place * kArrivals + step});
      }
    }
  }
  return visits;
}

void Levels::settle(std::int64_t threads) {
  is_due_ = {is_open_, is_open_};
  const std::int64_t margin = lattice_.margin / kGroup;
  const Range all{margin, std::ssize(is_open_) - margin};
  // The even slabs take turns with the odd ones, which are too thick for threads to meet in.
  const std::int64_t groups = all.end - all.first;
  const std::int64_t slabs =
      std::clamp<std::int64_t>(groups / (2 * margin), 1, threads > 1 ? 2 * threads : 1);
  const auto in_slabs = [&](const auto& work) {
    std::atomic<std::int64_t> visits = 0;
    for (std::int64_t turn = 0; turn < std::min<std::int64_t>(slabs, 2); ++turn) {
      in_parallel((slabs + 1 - turn) / 2, [&](std::int64_t k) {
        const std::int64_t slab = 2 * k + turn;
        visits += work(Range{margin + groups * slab / slabs, margin + groups * (slab + 1) / slabs});
      });
    }
    return visits.load();
  };
  const auto sweep_slab = [this](Range slab) {
    const auto rose = [this](std::int64_t at, std::uint64_t risen) { alert_neighbours(at, risen); };
    const std::int64_t visits = sweep(slab, kForwards, rose);
    return visits + sweep(slab, kBackwards, rose);
  };
  const auto flood_slab = [this](Range slab) {
    if (size_ == 1) return flood<std::uint8_t>(slab);
    if (size_ == 2) return flood<std::uint16_t>(slab);
    return size_ == 4 ? flood<std::uint32_t>(slab) : flood<std::uint64_t>(slab);
  };
  for (int round = 0; round < kMostSweeps; ++round) {
    if (in_slabs(sweep_slab) == 0) return;
  }
  for (int round = 0; round < kMostFloods; ++round) {
    if (in_slabs(flood_slab) == 0) return;
  }
  flood_slab(all);
}

}  // namespace voxmill::cpu
