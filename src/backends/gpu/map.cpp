// Stencils without offsets.
#include <algorithm>

#include "backends/gpu/layouts.hpp"
#include "backends/gpu/patterns.hpp"

namespace voxmill::gpu {
namespace {

constexpr std::int64_t kSide = 64;

std::vector<Dimension> flat_dimensions(Launch& launch) {
  std::vector<Dimension> dimensions;
  dimensions.reserve(kAxisCount);
  for (const Axis axis : kAllAxes) dimensions.push_back(launch.plain_dimension(axis));
  return collapse(std::move(dimensions));
}

// The dimension along which the first input runs in memory, if it is long and not the output's.
std::optional<int> transposed_dimension(const Pass& pass,
                                        const std::vector<Dimension>& dimensions) {
  if (pass.load.inputs.empty() || pass.load.program.code.size() > 48) return std::nullopt;
  const Dimension& last = dimensions.back();
  if (last.extent < kSide / 4 || std::abs(last.strides[0]) < kSide / 4) return std::nullopt;
  const auto across = std::ranges::find_if(dimensions, [](const Dimension& dimension) {
    return std::abs(dimension.strides[0]) == 1 && dimension.extent >= kSide / 4;
  });
  return across != dimensions.end() ? std::optional<int>(across - dimensions.begin())
                                    : std::nullopt;
}

// An odd number of banks, so that a column meets each of them.
std::int64_t pitch_of(PixelType type) { return kSide + std::max(4 / size_of(type), 1); }

int square_bytes(PixelType type) {
  return static_cast<int>(kSide * pitch_of(type)) * size_of(type);
}

void run_transposed(GpuDevice& device, const Pass& pass, int across) {
  Launch launch(pass, {"transpose.cl"}, pass.output.type);
  launch.dimensions = flat_dimensions(launch);
  const std::int64_t long_side = launch.dimensions[across].extent;
  const std::int64_t row = launch.dimensions.back().extent;
  launch.define("ACROSS", across);
  launch.define("SIDE", kSide);
  launch.define("PITCH", pitch_of(pass.output.type));
  launch.number("squares_across", divide_up(long_side, kSide));
  launch.number("squares_last", divide_up(row, kSide));
  launch.grid.blocks = sample_count(pass.output.shape) / long_side / row *
                       divide_up(long_side, kSide) * divide_up(row, kSide);
  launch.grid.local_bytes = square_bytes(pass.output.type);
  device.submit(launch);
}

}  // namespace

void run_map(GpuDevice& device, const Pass& pass) {
  Launch launch(pass, {"runs.cl", "map.cl"}, pass.output.type);
  launch.dimensions = flat_dimensions(launch);
  const std::optional<int> across = transposed_dimension(pass, launch.dimensions);
  if (across && square_bytes(pass.output.type) <= device.limits().local_bytes)
    return run_transposed(device, pass, *across);
  launch.grid.blocks = lay_runs(launch, pass, 0, true);
  device.submit(launch);
}

}  // namespace voxmill::gpu
