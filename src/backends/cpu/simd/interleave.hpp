// Pixels from their channels.
#pragma once

#include <span>

#include "backends/cpu/simd/kernels.hpp"

namespace voxmill::cpu {

/// Works to the end of the group that holds pixel `count` - 1.
using Interleave = void (*)(std::span<const Operand> channels, std::int64_t count, std::byte* to);
Interleave find_interleave(PixelType type, std::int64_t channels);

}  // namespace voxmill::cpu
