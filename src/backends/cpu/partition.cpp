// The best runs of each line, by dynamic programming. A task takes all channels of one row.
#include "voxmill/graph/operators/partition.hpp"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>
#include <vector>

#include "backends/cpu/interpreter.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/cpu/sparse.hpp"
#include "backends/cpu/tiling.hpp"

namespace voxmill::cpu {
namespace {

using pattern::Partition;

struct Sums {
  std::uint64_t weight = 0;
  std::uint64_t moment = 0;
};

double real(std::uint64_t sum) { return static_cast<double>(static_cast<std::int64_t>(sum)); }

double score(Sums before, Sums end) {
  const double weight = real(end.weight - before.weight);
  const double moment = real(end.moment - before.moment);
  return weight > 0 ? moment * moment / weight : 0;
}

/// The points of a line from the first that has weight on.
struct Weights {
  void add(std::int64_t point, std::uint64_t weight) {
    if (running.empty()) first = point;
    const Sums before = running.empty() ? Sums{} : running.back();
    running.resize(point - first, before);
    running.push_back({before.weight + weight, before.moment + weight * point});
  }

  std::int64_t first = 0;
  std::vector<Sums> running;
};

std::int64_t best_split(std::span<const Sums> line) {
  std::pair<double, std::int64_t> found;
  for (std::int64_t cut = 0; cut < std::ssize(line); ++cut) {
    const double lower = real(line[cut].weight);
    const double upper = real(line.back().weight - line[cut].weight);
    const double gap =
        real(line[cut].moment) / lower - real(line.back().moment - line[cut].moment) / upper;
    const double variance = static_cast<float>(lower * upper) * (gap * gap);
    if (variance > found.first) found = {variance, cut};
  }
  return found.second;
}

/// The last point of each run but the last.
std::vector<std::int64_t> best_cuts(std::span<const Sums> line, int parts) {
  if (line.empty()) return std::vector<std::int64_t>(parts - 1);
  if (parts == 2) return {best_split(line)};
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
    cuts[run] = cut;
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
    while (const auto task = tasks.next()) {
      Index at = tiling[*task].start;
      std::vector<Weights> lines(channels);
      for (std::int64_t done = 0; done < channels * length; done += routine.block) {
        const std::int64_t count = std::min(routine.block, channels * length - done);
        interpreter.evaluate({at[kT], at[kZ], at[kY]}, {done, count});
        const auto* weights = reinterpret_cast<const std::uint64_t*>(interpreter.output(0));
        each_non_zero(weights, count, [&](std::int64_t i) {
          const std::int64_t point = channels == 1 ? done + i : (done + i) / channels;
          lines[done + i - point * channels].add(point, weights[i]);
        });
      }
      for (at[kC] = 0; at[kC] < channels; ++at[kC]) {
        const auto& [first, running] = lines[at[kC]];
        const std::vector<std::int64_t> cuts = best_cuts(running, partition.parts);
        for (at[kX] = 0; at[kX] < pass.output.shape[kX]; ++at[kX])
          *pass.output.data<std::int64_t>(at) = first + cuts[pass.offset[kX] + at[kX]];
      }
    }
  });
}

const Runs<Partition> kRuns(&run_partition);

}  // namespace
}  // namespace voxmill::cpu
