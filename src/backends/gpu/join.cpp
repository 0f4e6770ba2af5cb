#include "voxmill/graph/operators/join.hpp"

#include "backends/gpu/patterns.hpp"
#include "backends/gpu/stencil.hpp"
#include "backends/shared/concatenate.hpp"

namespace voxmill::gpu {
namespace {

// A stencil of one channel, each of whose results goes to the next sample of the output.
void run_join(const pattern::Join& join, GpuDevice& device, const Pass& given) {
  Pass pass = given;
  const auto first = pass.load.program.outputs.begin() + std::exchange(pass.offset[kC], 0);
  pass.load.program.outputs = std::vector(first, first + std::exchange(pass.output.shape[kC], 1));
  run_stencil_in_tiles(device, pass, join.border, join.reach);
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
