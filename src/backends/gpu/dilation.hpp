#pragma once

#include "backends/gpu/patterns.hpp"
#include "voxmill/graph/operators/dilation.hpp"

namespace voxmill::gpu {

/// A window of any size.
void run_large_dilation(const pattern::Dilation& dilation, GpuDevice& device, const Pass& pass);

}  // namespace voxmill::gpu
