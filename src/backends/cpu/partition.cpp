// The best runs of each line, by dynamic programming. A task takes all channels of one row.
#include "voxmill/graph/operators/partition.hpp"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>
#include <vector>

#include "backends/cpu/interpreter.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/cpu/tiling.hpp"

namespace voxmill::cpu {
namespace {

using pattern::Partition;

struct Sums {
  std::uint64_t weight = 0;
  std::uint64_t moment = 0;
};

double score(Sums before, Sums end) {
  const auto weight = static_cast<std::int64_t>(end.weight - before.weight);
  const auto moment = static_cast<double>(static_cast<std::int64_t>(end.moment - before.moment));
  return weight > 0 ? moment * moment / static_cast<double>(weight) : 0;
}

/// The last point of each run but the last.
std::vector<std::int64_t> best_cuts(std::span<const Sums> line, int parts) {
  std::int64_t first = 0;
  while (first + 1 < std::ssize(line) && line[first].weight == 0) ++first;
  std::int64_t last = first;
  while (line[last].weight != line.back().weight) ++last;
  line = line.subspan(first, last + 1 - first);
  const std::int64_t span = std::ssize(line);

  // The best score of the runs so far if they end at each point, and where the one before ends.
  std::vector<double> best(span);
  std::vector<double> next(span);
  std::vector<std::int32_t> befores((parts - 2) * span);
  const auto settle = [&](std::int64_t end, std::int64_t low, std::int64_t high) {
    std::pair<double, std::int32_t> found(-1, static_cast<std::int32_t>(low));
    for (std::int64_t cut = low; cut <= std::clamp(high, low, end); ++cut) {
      const double total = best[cut] + score(line[cut], line[end]);
      if (total > found.first) found = {total, static_cast<std::int32_t>(cut)};
    }
    return found;
  };
  for (std::int64_t end = 0; end < span; ++end) best[end] = score({}, line[end]);
  for (int run = 0; run < parts - 2; ++run) {
    std::int32_t* before = &befores[run * span];
    next[0] = best[0];
    auto gap = static_cast<std::int64_t>(std::bit_floor(line.size()));
    for (; gap > 0; gap /= 2) {
      for (std::int64_t end = gap; end < span; end += 2 * gap) {
        std::tie(next[end], before[end]) =
            settle(end, before[end - gap], end + gap < span ? before[end + gap] : end);
      }
    }
    std::swap(best, next);
  }

  std::vector<std::int64_t> cuts(parts - 1);
  std::int64_t cut = settle(span - 1, 0, span - 1).second;
  for (int run = parts - 2; run >= 0; --run) {
    cuts[run] = first + cut;
    if (run > 0) cut = befores[(run - 1) * span + cut];
  }
  return cuts;
}

void run_partition(const Partition& partition, const Pass& pass) {
  const Routine routine(pass.load, {.domain = pass.domain});
  const std::int64_t channels = pass.domain.shape[kC];
  const std::int64_t length = partition.length;
  Shape rows = pass.domain.shape;
  rows[kX] = rows[kC] = 1;
  const Tiling tiling({{}, rows}, kOneSample, {}, 1);
  share(tiling.count(), threads_for(sample_count(pass.domain.shape), 16), [&](Tasks& tasks) {
    Interpreter interpreter(routine);
    std::vector<Sums> lines(channels * length);
    while (const auto task = tasks.next()) {
      Index at = tiling[*task].start;
      for (std::int64_t done = 0; done < std::ssize(lines); done += routine.block) {
        const std::int64_t count = std::min(routine.block, std::ssize(lines) - done);
        interpreter.evaluate({at[kT], at[kZ], at[kY]}, {done, count});
        const auto* weights = reinterpret_cast<const std::uint64_t*>(interpreter.output(0));
        const auto* moments = reinterpret_cast<const std::uint64_t*>(interpreter.output(1));
        for (std::int64_t lane = 0; lane < std::min(count, channels); ++lane) {
          Sums* to = &lines[(done + lane) % channels * length + (done + lane) / channels];
          for (std::int64_t i = lane; i < count; i += channels) *to++ = {weights[i], moments[i]};
        }
      }
      for (at[kC] = 0; at[kC] < channels; ++at[kC]) {
        const std::vector<std::int64_t> cuts =
            best_cuts(std::span(lines).subspan(at[kC] * length, length), partition.parts);
        for (at[kX] = 0; at[kX] < pass.output.shape[kX]; ++at[kX])
          *pass.output.data<std::int64_t>(at) = cuts[pass.offset[kX] + at[kX]];
      }
    }
  });
}

const Runs<Partition> kRuns(&run_partition);

}  // namespace
}  // namespace voxmill::cpu
