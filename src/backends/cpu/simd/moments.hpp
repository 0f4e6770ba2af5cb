// The inner loop of `pattern::Moments`.
#pragma once

#include <cstdint>

#include "backends/cpu/simd/kernels.hpp"

namespace voxmill::cpu {

/// The state of a group of columns; it starts as zeros.
struct alignas(kCacheLine) ColumnSums {
  std::array<float, kGroup> first;
  std::array<float, kGroup> count;
  std::array<double, kGroup> distances;
  std::array<double, kGroup> squares;
};

/// Adds a row's values, to the end of a group.
using MomentsKernel = void (*)(const float* values, std::int64_t count, ColumnSums* sums);
MomentsKernel find_moments();

}  // namespace voxmill::cpu
