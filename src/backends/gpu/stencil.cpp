#include "backends/gpu/layouts.hpp"
#include "backends/gpu/patterns.hpp"

namespace voxmill::gpu {
namespace {

void run_map(GpuDevice& device, const Pass& pass) {
  Launch launch(pass, {"runs.cl", "map.cl"}, pass.output.type);
  for (const Axis axis : kAllAxes) launch.dimensions.push_back(launch.plain_dimension(axis));
  launch.dimensions = collapse(std::move(launch.dimensions));
  launch.grid.blocks = lay_runs(launch, pass, 0, true);
  device.submit(launch);
}

}  // namespace

void run(GpuDevice& device, const Pass& pass, const pattern::Stencil& stencil) {
  const Index reach = pass.load.program.reach();
  if (reach == Index{}) return run_map(device, pass);

  Launch launch(pass, {"tiles.cl", "stencil.cl"}, pass.output.type);
  launch.set_border(stencil.border, 0);
  launch.define("REACH", reach);
  const Axis run_axis = reach[kZ] > 0 ? kZ : kY;
  const bool is_short = pass.load.program.code.size() <= 128 && pass.output.shape[run_axis] >= 8;
  lay_tiles(launch, run_axis, is_short ? 4 : 1);
  device.submit(launch);
}

}  // namespace voxmill::gpu
