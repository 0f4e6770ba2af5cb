// Folds, histograms and scans.
#include <algorithm>
#include <bit>

#include "backends/gpu/layouts.hpp"
#include "backends/gpu/patterns.hpp"

namespace voxmill::gpu {
namespace {

// A histogram that would take more sweeps than this goes straight to global memory.
constexpr std::int64_t kMostWindows = 9;

// Sets up sweep.cl with about `blocks` blocks, and returns how many share a group.
std::int64_t lay_sweep(Launch& launch, const Pass& pass, Axes over, std::int64_t blocks) {
  std::vector<Dimension> kept;
  std::vector<Dimension> reduced;
  std::int64_t groups = 1;
  for (const Axis axis : kAllAxes) {
    Dimension dimension = launch.dimension(axis);
    if (over.has(axis) || axis == kY || axis == kX) {
      dimension.strides.back() = 0;
      reduced.push_back(std::move(dimension));
    } else if (dimension.extent > 1) {
      groups *= dimension.extent;
      kept.push_back(std::move(dimension));
    }
  }
  const int first_dim = static_cast<int>(kept.size());
  launch.dimensions = std::move(kept);
  std::ranges::move(collapse(std::move(reduced)), std::back_inserter(launch.dimensions));
  const std::int64_t batches = lay_runs(launch, pass, first_dim, false);
  // A block's counters have 32 bits.
  const std::int64_t fewest =
      divide_up(sample_count(pass.domain.shape) / groups, std::int64_t{1} << 31);
  const std::int64_t parts = std::min(std::max(blocks / groups, fewest), batches);
  launch.number("parts", parts);
  launch.number("table_stride", pass.output.strides[kX]);
  launch.grid.blocks = groups * parts;
  return parts;
}

// Returns how many blocks share a group; if several, `pass.output` is now their rows of results.
std::int64_t fold_in_blocks(GpuDevice& device, Pass& pass, const pattern::Fold& fold,
                            std::int64_t blocks) {
  const auto prepare = [&](Launch& launch) {
    const int results = static_cast<int>(fold.kinds.size());
    launch.grid.threads =
        std::min<int>(256, std::bit_floor<unsigned>(kLeastLimits.local_bytes / 8 / results));
    launch.grid.local_bytes = launch.grid.threads * results * 8;
    std::vector<std::int64_t> kinds;
    for (const pattern::Fold::Kind kind : fold.kinds) kinds.push_back(static_cast<int>(kind));
    launch.define("KIND", kinds);
    return lay_sweep(launch, pass, fold.over, blocks);
  };
  Launch trial(pass, {}, PixelType::int64);
  Shape rows = pass.output.shape;
  rows[kY] = prepare(trial);
  if (rows[kY] > 1) pass.output = device.allocate(PixelType::int64, rows);
  Launch launch(pass, {"runs.cl", "sweep.cl", "fold.cl"}, PixelType::int64);
  prepare(launch);
  device.submit(launch);
  return rows[kY];
}

}  // namespace

void run(GpuDevice& device, const Pass& pass, const pattern::Fold& fold) {
  Pass first = pass;
  if (fold_in_blocks(device, first, fold, std::int64_t{8} * device.limits().units) == 1) return;

  const pattern::Fold over_rows{{}, fold.kinds};
  Pass second{.pattern = over_rows, .domain = {{}, first.output.shape}, .output = pass.output};
  second.domain.shape[kX] = 1;
  for (std::int32_t k = 0; k < std::ssize(fold.kinds); ++k) {
    second.load.inputs.push_back(first.output.crop({{0, 0, 0, k, 0}, second.domain.shape}));
    second.load.program.code.push_back(
        {expr::Op::input, PixelType::int64, {}, {}, static_cast<std::uint64_t>(k)});
    second.load.program.outputs.push_back(k);
  }
  fold_in_blocks(device, second, over_rows, 1);
}

void run(GpuDevice& device, const Pass& pass, const pattern::Histogram& histogram) {
  const Limits& limits = device.limits();
  const std::int64_t room = std::min(limits.local_bytes / 4 - 256, 40960);
  // Powers of two, so that few sizes need kernels of their own.
  std::int64_t window = std::min<std::int64_t>(
      std::bit_ceil<std::uint64_t>(std::max<std::int64_t>(histogram.bins, 256)), room);
  if (histogram.bins > kMostWindows * window) window = 0;

  Launch launch(pass, {"runs.cl", "sweep.cl", "histogram.cl"}, key_word(pass.load.program.type()));
  launch.define("WINDOW", window);
  launch.define("ONE_WINDOW", histogram.bins <= window ? 1 : 0);
  launch.number("bins", histogram.bins);
  launch.grid.threads = std::min(limits.threads, window > 8192 ? 1024 : 512);
  launch.grid.local_bytes = static_cast<int>(window + 8) * 4;
  launch.grid.resident_blocks = window > 8192 ? 1 : 2;
  lay_sweep(launch, pass, histogram.over, std::int64_t{launch.grid.resident_blocks} * limits.units);
  device.clear(pass.output);
  device.submit(launch);
}

void run(GpuDevice& device, const Pass& pass, const pattern::Scan& /*scan*/) {
  constexpr int kRun = 4;
  constexpr std::int64_t kMostParts = 32;
  Launch launch(pass, {"sums.cl", "scan.cl"}, PixelType::int64);
  for (const Axis axis : {kT, kZ, kY, kC}) launch.dimensions.push_back(launch.dimension(axis));
  launch.dimensions = collapse(std::move(launch.dimensions));
  launch.dimensions.push_back(launch.dimension(kX));

  const std::int64_t length = pass.output.shape[kX];
  const std::int64_t lines = sample_count(pass.output.shape) / length;
  launch.grid.threads = device.limits().threads;
  const std::int64_t tile = std::int64_t{kRun} * launch.grid.threads;
  const std::int64_t parts = std::clamp<std::int64_t>(device.limits().units / lines, 1, kMostParts);
  const std::int64_t part_length = divide_up(length, parts * tile) * tile;
  launch.define("RUN", kRun);
  launch.number("parts", divide_up(length, part_length));
  launch.number("part_length", part_length);
  launch.grid.blocks = lines * divide_up(length, part_length);
  launch.grid.local_bytes = launch.grid.threads * 8;
  device.submit(launch);
}

}  // namespace voxmill::gpu
