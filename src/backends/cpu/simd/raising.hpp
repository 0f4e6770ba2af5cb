// The inner loops of `pattern::Reconstruction`. They take a group of samples, and tell of them in
// the bits of a word.
#pragma once

#include <cstdint>
#include <span>

#include "backends/cpu/simd/kernels.hpp"

namespace voxmill::cpu {

struct RaisingKernels {
  /// Copies `count` limits, and seeds that are cut to them. Gives the levels that are below their
  /// limits. It reads a whole group.
  std::uint64_t (*begin)(const std::byte* seeds, const std::byte* limits, std::int64_t count,
                         std::byte* to_levels, std::byte* to_limits);
  /// Raises each level, up to its limit, to those that are `steps` samples away. `has_rows` says
  /// that 1 and -1 are among them; levels then spread all along the group. Gives those that rose.
  std::uint64_t (*raise)(std::byte* levels, const std::byte* limits,
                         std::span<const std::int64_t> steps, bool has_rows);
};

RaisingKernels find_raising(PixelType type);

}  // namespace voxmill::cpu
