// Samples put in another order.
#pragma once

#include <span>

#include "backends/cpu/simd/kernels.hpp"

namespace voxmill::cpu {

/// Copies `count` samples of `size` bytes, going down from `from` and up from `to`.
void copy_reversed(const std::byte* from, std::byte* to, std::int64_t count, std::int64_t size);

/// Makes pixels from their channels. It works to the end of the group that holds pixel `count` - 1.
using Interleave = void (*)(std::span<const std::byte* const> channels, std::int64_t count,
                            std::byte* to);
Interleave find_interleave(PixelType type, std::int64_t channels);

}  // namespace voxmill::cpu
