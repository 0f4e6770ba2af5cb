#include "voxmill/graph/operators/stencil_sums.hpp"

#include "backends/gpu/layouts.hpp"
#include "backends/gpu/patterns.hpp"
#include "backends/gpu/stencil.hpp"

namespace voxmill::gpu {
namespace {

void run(const pattern::StencilSums& sums, GpuDevice& device, const Pass& pass) {
  constexpr std::int64_t kBlock = pattern::StencilSums::kBlock;
  Launch launch(pass, {"tiles.cl", "stencil_sums.cl"}, pass.output.type);
  launch.define("SUMMED", kBlock);
  launch.define("STEADY", steady_inputs(pass.load.inputs));
  launch.grid.resident_blocks = 24 / size_of(pass.output.type);
  lay_tiles(launch, sums.axis, 1);
  const std::int64_t start = pass.domain.start[sums.axis];
  launch.dimensions[sums.axis].offset = (start + pass.offset[sums.axis]) * kBlock - start;
  device.submit(launch);
}

const Runs<pattern::StencilSums> kRuns(&run);

}  // namespace
}  // namespace voxmill::gpu
