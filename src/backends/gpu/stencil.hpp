// What the patterns that run a program with offsets share.
#pragma once

#include <vector>

#include "backends/gpu/gpu_device.hpp"

namespace voxmill::gpu {

/// For each input, whether it is the same all along z, y and x. A compiler that knows can share the
/// work of neighbouring samples that read it.
std::vector<std::int64_t> steady_inputs(const std::vector<Buffer>& inputs);

/// kernels/stencil.cl. Several outputs of the program go to neighbouring samples.
void run_stencil_in_tiles(GpuDevice& device, const Pass& pass, Border border, const Index& reach);

}  // namespace voxmill::gpu
