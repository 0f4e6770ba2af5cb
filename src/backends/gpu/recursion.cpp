#include "voxmill/graph/operators/recursion.hpp"

#include <algorithm>

#include "backends/gpu/patterns.hpp"

namespace voxmill::gpu {
namespace {

void run(const pattern::Recursion& recursion, GpuDevice& device, const Pass& pass) {
  constexpr int kThreads = 64;
  constexpr std::int64_t kStretch = pattern::Recursion::kStretch;
  const PixelType type = pass.load.program.type();
  Launch launch(pass, {"reals.cl", "recursion.inc", "recursion.cl"}, type);
  for (const Axis axis : kAllAxes) {
    if (axis != recursion.axis) launch.dimensions.push_back(launch.plain_dimension(axis));
  }
  launch.dimensions = collapse(std::move(launch.dimensions));
  launch.dimensions.push_back(launch.dimension(recursion.axis));

  const Shape& shape = pass.output.shape;
  const std::int64_t lines = sample_count(shape) / shape[recursion.axis];
  const bool is_along = dense_strides(shape)[recursion.axis] < 8;
  launch.set_border(recursion.border, recursion.outside);
  launch.weights = recursion.numbers();
  launch.define("IS_DOUBLE", type == PixelType::float64 ? 1 : 0);
  launch.define("STRETCH", kStretch);
  launch.define("ALONG", is_along ? 1 : 0);
  // A compiler for the host's cores takes many seconds over long code.
  launch.define("UNROLLS", device.hardware().kind == Hardware::Kind::emulated ? 0 : 1);
  launch.define("HAS_FEW_LINES", lines < kThreads ? 1 : 0);
  launch.number("lines", lines);
  launch.number("lead", recursion.lead);
  const std::int64_t cells = is_along ? kThreads * (kStretch + 1) : 1;
  launch.grid = {divide_up(lines, kThreads), kThreads, static_cast<int>(cells) * size_of(type),
                 32 / size_of(type)};
  const std::int64_t states = (pass.domain.shape[recursion.axis] - 1) / kStretch;
  if (states > 0)
    launch.table = device.allocate(
        type, {1, launch.grid.blocks, states, 4, std::min<std::int64_t>(lines, kThreads)});
  device.submit(launch);
}

const Runs<pattern::Recursion> kRuns(&run);

}  // namespace
}  // namespace voxmill::gpu
