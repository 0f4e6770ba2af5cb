#include "voxmill/graph/operators/join.hpp"

#include "backends/gpu/layouts.hpp"
#include "backends/gpu/patterns.hpp"
#include "backends/shared/concatenate.hpp"

namespace voxmill::gpu {
namespace {

// A stencil of one channel, each of whose results goes to the next sample of the output.
void run_join(const pattern::Join& join, GpuDevice& device, const Pass& given) {
  Pass pass = given;
  const auto first = pass.load.program.outputs.begin() + std::exchange(pass.offset[kC], 0);
  pass.load.program.outputs = std::vector(first, first + std::exchange(pass.output.shape[kC], 1));

  Launch launch(pass, {"tiles.cl", "stencil.cl"}, pass.output.type);
  launch.set_border(join.border, 0);
  launch.define("REACH", join.reach);
  const Axis run_axis = join.reach[kZ] > 0 ? kZ : kY;
  const bool is_short = pass.load.program.code.size() <= 128 && pass.output.shape[run_axis] >= 8;
  lay_tiles(launch, run_axis, is_short ? 4 : 1);
  device.submit(launch);
}

void run_concatenate(const pattern::Concatenate& parts, GpuDevice& device, const Pass& pass) {
  each_part(parts, pass, [&](const Buffer& from, const Buffer& to) {
    device.run(
        {.domain = {{}, from.shape}, .load = {expr::identity(from.type), {from}}, .output = to});
  });
}

const Runs<pattern::Join> kRunsJoin(&run_join);
const Runs<pattern::Concatenate> kRunsConcatenate(&run_concatenate);

}  // namespace
}  // namespace voxmill::gpu
