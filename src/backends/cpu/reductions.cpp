// Folds and histograms. A task reduces part of one slice on its own, and adds that to the table.
#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>

#include "backends/cpu/interpreter.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/cpu/sparse.hpp"
#include "backends/cpu/tiling.hpp"

namespace voxmill::cpu {
namespace {

/// What the two reductions share. A slice is all that has one t and z of the table; a slice's part
/// of the table holds result `k` of channel `c` at `k * channels() + c`.
class Reduction {
 public:
  /// Adding a part to the table is cheap beside reducing `least_samples`.
  Reduction(const Pass& pass, Axes over, std::int64_t least_samples)
      : table_(pass.output),
        routine_(pass.load, {.domain = pass.domain}),
        threads_(threads_for(sample_count(pass.domain.shape), 4)),
        tiling_({{}, routine_.domain.shape}, largest_part(over, least_samples), {}, 1) {}

  std::int64_t channels() const { return table_.shape[kC]; }

  /// Calls `worker` on each thread with a function that takes tasks, given two others:
  /// `take(interpreter, channel, first, count)` reduces every `channels()`th of `count` outputs
  /// from `first`, and `finish(slice)` adds all that was taken to the table and starts afresh.
  template <class Worker>
  void run(const Worker& worker) {
    share(tiling_.count(), threads_, [&](Tasks& tasks) {
      worker([&](const auto& take, const auto& finish) {
        Interpreter interpreter(routine_);
        std::int64_t* slice = nullptr;
        std::int64_t taken = 0;
        const auto flush = [&] {
          const std::lock_guard lock(mutex_);
          if (std::exchange(taken, 0) > 0) finish(slice);
        };
        while (const auto task = tasks.next()) {
          const Box part = tiling_[*task];
          if (slice_of(part) != slice || taken > kMostSamples) flush();
          slice = slice_of(part);
          taken += sample_count(part.shape);
          each_row(part, [&](const Row& row) { reduce(interpreter, row, run_of(part), take); });
        }
        flush();
      });
    });
  }

 private:
  /// A histogram's own counters have 32 bits.
  static constexpr std::int64_t kMostSamples = 1 << 30;

  Shape largest_part(Axes over, std::int64_t least_samples) const {
    Shape slice = routine_.domain.shape;
    for (const Axis axis : {kT, kZ}) slice[axis] = over.has(axis) ? slice[axis] : 1;
    return leading_voxels(slice, std::clamp<std::int64_t>(least_samples, 1 << 16, kMostSamples));
  }

  std::int64_t* slice_of(const Box& part) const {
    return table_.data<std::int64_t>(
        {part.start[kT] % table_.shape[kT], part.start[kZ] % table_.shape[kZ], 0, 0, 0});
  }

  void reduce(Interpreter& interpreter, const Row& row, Run run, const auto& take) const {
    for (std::int64_t done = 0; done < run.count; done += routine_.block) {
      const std::int64_t count = std::min(routine_.block, run.count - done);
      interpreter.evaluate(row, {run.first + done, count});
      for (std::int64_t i = 0; i < std::min(count, channels()); ++i) {
        take(interpreter, (run.first + done + i) % channels(), i, count - i);
      }
    }
  }

  const Buffer& table_;
  Routine routine_;
  std::int64_t threads_;
  Tiling tiling_;
  std::mutex mutex_;
};

}  // namespace

void run(const pattern::Fold& fold, const Pass& pass) {
  const std::int64_t channels = pass.output.shape[kC];
  std::vector<std::int64_t> neutrals;
  for (const auto kind : fold.kinds) neutrals.insert(neutrals.end(), channels, neutral(kind));
  auto* table = pass.output.data<std::int64_t>();
  for (std::int64_t at = 0; at < sample_count(pass.output.shape); at += std::ssize(neutrals)) {
    std::ranges::copy(neutrals, table + at);
  }
  if (sample_count(pass.domain.shape) == 0) return;

  std::vector<FoldKernel> kernels;
  std::vector<FoldKernel> mergers;
  for (std::size_t k = 0; k < fold.kinds.size(); ++k) {
    kernels.push_back(find_fold(fold.kinds[k], pass.load.program.type(k)));
    mergers.push_back(find_fold(fold.kinds[k], PixelType::int64));
  }
  Reduction(pass, fold.over, 0).run([&](const auto& work) {
    std::vector<std::int64_t> totals = neutrals;
    const auto take = [&](const Interpreter& interpreter, std::int64_t channel, std::int64_t first,
                          std::int64_t count) {
      for (std::size_t k = 0; k < kernels.size(); ++k) {
        const std::byte* values =
            interpreter.output(k) + first * size_of(pass.load.program.type(k));
        std::int64_t& total = totals[k * channels + channel];
        total = kernels[k](values, count, channels, total);
      }
    };
    work(take, [&](std::int64_t* slice) {
      for (std::size_t i = 0; i < totals.size(); ++i) {
        slice[i] = mergers[i / channels](reinterpret_cast<std::byte*>(&totals[i]), 1, 1, slice[i]);
      }
      totals = neutrals;
    });
  });
}

void run(const pattern::Histogram& histogram, const Pass& pass) {
  std::memset(pass.output.address(), 0, pass.output.bytes());
  if (sample_count(pass.domain.shape) == 0) return;

  const std::int64_t channels = pass.output.shape[kC];
  const std::int64_t bins = histogram.bins;
  const std::int64_t size = size_of(pass.load.program.type());
  const CountKernel kernel = find_count(pass.load.program.type());
  Reduction(pass, histogram.over, 2 * bins * channels).run([&](const auto& work) {
    const Scratch scratch(channels * (bins + 1) * std::int64_t{sizeof(std::uint32_t)});
    auto* counts = reinterpret_cast<std::uint32_t*>(scratch.data());
    const auto take = [&](const Interpreter& interpreter, std::int64_t channel, std::int64_t first,
                          std::int64_t count) {
      kernel(interpreter.output(0) + first * size, count, channels, counts + channel * (bins + 1),
             bins);
    };
    work(take, [&](std::int64_t* slice) {
      for (std::int64_t c = 0; c < channels; ++c) {
        std::uint32_t* own = counts + c * (bins + 1);
        each_non_zero(own, bins, [&](std::int64_t bin) {
          slice[bin * channels + c] += std::exchange(own[bin], 0);
        });
      }
    });
  });
}

}  // namespace voxmill::cpu
