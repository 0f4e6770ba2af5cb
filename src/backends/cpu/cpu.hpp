#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "backends/device.hpp"

namespace voxmill::cpu {

Device& device();

/// The threads and the instruction set in use, as in "2 threads, avx512".
std::string description();

/// How many threads share a pass.
int thread_count();

/// The instruction sets that this processor can run, fastest first: some of "avx512", "avx2",
/// "neon" and "portable". All give the same bits.
std::vector<std::string> simd_targets();

/// Chooses one of `simd_targets` for the whole process, in place of `VOXMILL_SIMD` or the fastest.
/// No pass may be running. Any other name is a `ValueError`.
void use_simd(std::string_view target);

}  // namespace voxmill::cpu
