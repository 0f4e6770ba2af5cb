// The instruction sets that kernels are built for. Comes before any header of Highway.
#pragma once

// Those between AVX2 and the portable one have no fused multiply-add, and the kernels keep arrays
// of vectors, which needs a size known when compiling.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))

#include <string_view>

namespace voxmill::cpu {

/// The name of the instruction set in use. The first call applies `VOXMILL_SIMD`.
std::string_view settle_simd();

}  // namespace voxmill::cpu
