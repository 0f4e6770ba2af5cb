// The ways to find a rank, besides the march for 3x3x3.
#pragma once

#include "backends/gpu/patterns.hpp"
#include "backends/shared/members.hpp"

namespace voxmill::gpu {

/// Does nothing and returns false if the window is too large for the registers, or reaches along
/// both t and z.
bool rank_by_network(GpuDevice& device, const Pass& pass, const pattern::Rank& rank,
                     const Members& members);
void rank_by_sorting(GpuDevice& device, const Pass& pass, const pattern::Rank& rank,
                     const Members& members);

}  // namespace voxmill::gpu
