#pragma once

#include "voxmill/core/buffer.hpp"

namespace voxmill::gpu {

/// How many keys share a word of kernels/packed_keys.cl. Binary ones are all 0 or 1.
constexpr int keys_in_word(PixelType type, bool is_binary = false) {
  return is_binary ? 4 : size_of(type) <= 2 ? 2 : 1;
}

}  // namespace voxmill::gpu
