// The inner loops of `pattern::Blend`.
#pragma once

#include <cstdint>

namespace voxmill::cpu {

/// This many entries may be read from the start of any cell's.
inline constexpr std::int64_t kShortRow = 257;

/// What lies along a row, for each of its samples.
struct Columns {
  /// Where the entries of its lower and its upper cell begin.
  const std::int32_t* lower = nullptr;
  const std::int32_t* upper = nullptr;
  const float* weights = nullptr;
  /// The last position in a cell's entries.
  std::int32_t last = 0;
};

/// Both work to the end of a group.
struct BlendKernels {
  void (*mix)(const float* a, const float* b, float weight, float* out, std::int64_t count);
  void (*look_up)(const float* entries, const Columns& columns, const std::int32_t* positions,
                  float* out, std::int64_t count);
};

BlendKernels find_blending();

}  // namespace voxmill::cpu
