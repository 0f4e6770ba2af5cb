// The short way from a gather's positions to taps and fractions, on any device.
#pragma once

#include <cstdint>

namespace voxmill {

/// Whether `interior_shift` serves the `length` voxels from `first` on.
constexpr bool can_shift(std::int64_t first, std::int64_t length) {
  return first <= 1 << 27 && length <= 1 << 19;
}

/// Added to a position, this leaves the bits of 2^20 plus the first tap, counted from voxel
/// `first`, in the high half of the double, and the snapped fraction in the top 23 bits of the low
/// half.
constexpr double interior_shift(std::int64_t first, int taps) {
  const std::int64_t origin = first + (taps - 1) / 2;
  return 0x1p20 + 0x1p-24 + (taps == 1 ? 0.5 : 0) - static_cast<double>(origin);
}

}  // namespace voxmill
