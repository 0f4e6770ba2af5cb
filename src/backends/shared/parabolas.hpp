// The sizes of the search in backends/parabolas.inc.
#pragma once

#include <cstdint>

namespace voxmill {

/// The outputs that take each offer together.
inline constexpr int kStripLength = 8;
/// How far past its ends a strip searches before its line is given anchors.
inline constexpr int kNearSteps = 24;

/// The steps between the first anchors of a line, all of which are one strip.
constexpr std::int64_t widest_stride(std::int64_t length) {
  std::int64_t stride = kStripLength;
  while (stride * kStripLength < length) stride *= kStripLength;
  return stride;
}

}  // namespace voxmill
