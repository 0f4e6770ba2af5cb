// Moments of runs along y. A task takes some runs; each goes through its rows a block at a time.
#include "voxmill/graph/operators/moments.hpp"

#include <algorithm>
#include <vector>

#include "backends/cpu/interpreter.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/cpu/simd/moments.hpp"
#include "backends/cpu/tiling.hpp"

namespace voxmill::cpu {
namespace {

using pattern::Moments;

/// Samples whose sums fit the first cache.
constexpr std::int64_t kWidest = 1024;

/// Writes the count, the mean or the squares.
void finish(const ColumnSums* sums, std::int64_t count, std::int64_t which, double* out) {
  for (std::int64_t i = 0; i < count; ++i) {
    const ColumnSums& group = sums[i / kGroup];
    const double n = group.count[i % kGroup];
    const double sum = group.distances[i % kGroup];
    const double shift = sum / std::max(n, 1.0);
    out[i] = which == 0   ? n
             : which == 1 ? group.first[i % kGroup] + shift
                          : group.squares[i % kGroup] - sum * shift;
  }
}

void run_moments(const Moments& /*moments*/, const Pass& pass) {
  const Routine routine(pass.load, {.domain = pass.domain});
  const MomentsKernel kernel = find_moments();
  const std::int64_t rows = pass.domain.shape[kY];
  const std::int64_t skipped = (pass.domain.start[kY] + pass.offset[kY]) % 3;
  const std::int64_t width = std::min(routine.block, kWidest);
  Shape runs = pass.domain.shape;
  runs[kY] = divide_up(rows, Moments::kRun);
  const std::int64_t threads = threads_for(sample_count(pass.domain.shape), 2);
  const Tiling tiling({{}, runs}, leading_voxels(runs, 2 * kWidest), {}, threads);
  share(tiling.count(), threads, [&](Tasks& tasks) {
    Interpreter interpreter(routine);
    std::vector<ColumnSums> sums(width / kGroup);
    const auto take = [&](const Row& run, Run block) {
      std::fill_n(sums.begin(), divide_up(block.count, kGroup), ColumnSums{});
      const std::int64_t end = std::min((run[kY] + 1) * Moments::kRun, rows);
      for (Row row{run[kT], run[kZ], run[kY] * Moments::kRun}; row[kY] < end; ++row[kY]) {
        interpreter.evaluate(row, block);
        kernel(reinterpret_cast<const float*>(interpreter.output(0)), block.count, sums.data());
      }
      for (std::int64_t which = 0; which < 3; ++which) {
        const std::int64_t y = 3 * run[kY] + which - skipped;
        if (y < 0 || y >= pass.output.shape[kY]) continue;
        finish(sums.data(), block.count, which,
               pass.output.data<double>({run[kT], run[kZ], y, 0, 0}) + block.first);
      }
    };
    while (const auto task = tasks.next()) {
      const Box tile = tiling[*task];
      const Run all = run_of(tile);
      each_row(tile, [&](const Row& run) {
        for (std::int64_t done = 0; done < all.count; done += width)
          take(run, {all.first + done, std::min(width, all.count - done)});
      });
    }
  });
}

const Runs<Moments> kRuns(&run_moments);

}  // namespace
}  // namespace voxmill::cpu
