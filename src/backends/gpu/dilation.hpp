#pragma once

#include "backends/gpu/patterns.hpp"
#include "voxmill/graph/operators/dilation.hpp"

namespace voxmill::gpu {

/// The keys in a word of kernels/packed_keys.cl.
inline int pack_of(const pattern::Dilation& dilation) {
  return dilation.is_binary ? 4 : (size_of(dilation.type) <= 2 ? 2 : 1);
}

/// A window of any size.
void run_large_dilation(const pattern::Dilation& dilation, GpuDevice& device, const Pass& pass);

}  // namespace voxmill::gpu
