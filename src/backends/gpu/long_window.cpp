// One window of any length along one axis (kernels/lanes.cl).
#include <algorithm>

#include "backends/extent.hpp"
#include "backends/gpu/patterns.hpp"

namespace voxmill::gpu {
namespace {

constexpr int kLanes = 32;
constexpr int kSegments = 8;
// Loads come in bursts that fill this many cells of each lane.
constexpr int kBurstCells = 64;

struct Lanes {
  Axis axis = kX;
  Extent extent;
  int run = 16;
  /// The cells that a lane must hold.
  std::int64_t cells = 0;

  int length() const { return run * kSegments; }
};

// Sets up `launch` for `pieces` pieces of each line, and returns the number of lines.
std::int64_t lay_lanes(Launch& launch, const pattern::Lines& lines, const Lanes& lanes,
                       std::int64_t pieces) {
  std::int64_t line_count = 1;
  std::int64_t inner = 1;
  for (const Axis other : kAllAxes) {
    if (other == lanes.axis) continue;
    launch.dimensions.push_back(launch.plain_dimension(other));
    line_count *= launch.dimensions.back().extent;
    if (other > lanes.axis) inner *= launch.dimensions.back().extent;
  }
  launch.dimensions = collapse(std::move(launch.dimensions));
  launch.dimensions.push_back(launch.dimension(lanes.axis));

  const int size = size_of(lines.type);
  const std::int64_t pitch =
      divide_up(lanes.cells, kBurstCells) * kBurstCells + std::max(4 / size, 1);
  launch.set_border(lines.border, lines.outside);
  launch.define("ALONG", inner < 8 ? 1 : 0);
  launch.define("RUN", lanes.run);
  launch.define("PITCH", pitch);
  launch.number("before", lines.terms[0][lanes.axis].radius - lanes.extent.first);
  launch.number("taps", lanes.extent.count);
  launch.number("lines", line_count);
  launch.number("pieces", pieces);
  launch.grid = {divide_up(line_count * pieces, kLanes), kLanes * kSegments,
                 static_cast<int>(kLanes * pitch * size)};
  launch.grid.resident_blocks = lines.kind == pattern::Lines::Kind::correlate ? 5 : 6;
  return line_count;
}

void correlate(GpuDevice& device, const Pass& pass, const pattern::Lines& lines, Lanes lanes) {
  const bool is_roomy = device.limits().local_bytes >= 48 * 1024;
  lanes.run = 64 / size_of(lines.type) / (is_roomy ? 1 : 2);
  const int chunk = size_of(lines.type) == 4 ? 128 : is_roomy ? 64 : 32;
  lanes.cells = lanes.length() + chunk;
  Launch launch(pass, {"lanes.cl", "long_correlation.cl"}, lines.type);
  lay_lanes(launch, lines, lanes, divide_up(pass.output.shape[lanes.axis], lanes.length()));
  launch.define("CHUNK", chunk);
  launch.grid.local_bytes += chunk * size_of(lines.type);
  const std::span weights(lines.terms[0][lanes.axis].weights);
  launch.table =
      device.upload_weights(lines.type, weights.subspan(lanes.extent.first, lanes.extent.count));
  device.submit(launch);
}

void take_maxima(GpuDevice& device, const Pass& pass, const pattern::Lines& lines, Lanes lanes) {
  lanes.run = std::min(32 / size_of(lines.type), 16);
  lanes.cells = lanes.length() + std::max(2 * lanes.length(), kBurstCells);
  const std::int64_t pieces = divide_up(pass.output.shape[lanes.axis], lanes.length());
  const std::int64_t skipped = std::max<std::int64_t>(lanes.extent.count / lanes.length() - 1, 0);
  Buffer summaries;
  for (const bool summarises : {true, false}) {
    if (summarises && skipped == 0) continue;
    Launch launch(pass, {"lanes.cl", "long_maximum.cl"}, lines.type);
    const std::int64_t line_count =
        lay_lanes(launch, lines, lanes, pieces + (summarises ? skipped : 0));
    if (summarises)
      summaries = device.allocate(lines.type, {1, 1, pieces + skipped, line_count, 1});
    launch.define("SUMMARISE", summarises ? 1 : 0);
    launch.number("skipped", skipped);
    launch.grid.local_bytes += kLanes * (3 * kSegments + 1) * size_of(lines.type);
    launch.table = summaries;
    device.submit(launch);
  }
}

}  // namespace

void run_long_window(GpuDevice& device, const Pass& pass, const pattern::Lines& lines) {
  const pattern::Separable& term = lines.terms[0];
  const auto axis =
      static_cast<Axis>(std::ranges::find_if(term, &pattern::Window::active) - term.begin());
  const Lanes lanes{axis, extent_of(term[axis])};
  (lines.kind == pattern::Lines::Kind::correlate ? correlate : take_maxima)(device, pass, lines,
                                                                            lanes);
}

}  // namespace voxmill::gpu
