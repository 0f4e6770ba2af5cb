// The inner loops of the gap and parabolas operators.
#pragma once

#include "backends/cpu/simd/kernels.hpp"
#include "voxmill/graph/operators/nearest.hpp"

namespace voxmill::cpu {

/// Answers a row of `length` keys, which are readable from one before it to a group past it. Writes
/// up to a cache line past the results.
using GapKernel = void (*)(const pattern::Gap& gap, const std::byte* keys, std::int64_t length,
                           std::byte* results);

GapKernel find_gap(PixelType keys, PixelType results);

/// Lines side by side: a row has one sample of each. The last row is followed by a cache line.
struct LineBundle {
  const std::byte* costs = nullptr;
  const std::byte* tags = nullptr;
  std::byte* results = nullptr;
  /// In bytes.
  std::int64_t pitch = 0;
  std::int64_t length = 0;
  std::int64_t lines = 0;
  /// Room for two numbers for each strip of a line.
  std::int32_t* anchors = nullptr;
};

using ParabolasKernel = void (*)(const pattern::Parabolas& parabolas, const LineBundle& bundle);

ParabolasKernel find_parabolas(pattern::Parabolas::Answer answer, PixelType type);

}  // namespace voxmill::cpu
