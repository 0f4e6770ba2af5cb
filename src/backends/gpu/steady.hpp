#pragma once

#include <vector>

#include "voxmill/core/buffer.hpp"

namespace voxmill::gpu {

/// For each input, whether it is the same all along z, y and x. A compiler that knows can share the
/// work of neighbouring samples that read it.
inline std::vector<std::int64_t> steady_inputs(const std::vector<Buffer>& inputs) {
  std::vector<std::int64_t> flags;
  flags.reserve(inputs.size());
  for (const Buffer& input : inputs)
    flags.push_back((input.strides[kZ] | input.strides[kY] | input.strides[kX]) == 0 ? 1 : 0);
  return flags;
}

}  // namespace voxmill::gpu
