// Each label replaced through a table, at a cost that does not depend on the labels' values.
#pragma once

#include <optional>
#include <span>

#include "voxmill/graph/image.hpp"

namespace voxmill {

/// The bits of a sample, and those of what it becomes.
struct Replacement {
  std::uint64_t from = 0;
  std::uint64_t to = 0;
};

/// The bits of `number` as a sample of `type`, if an integer type holds it or a float comes near.
std::optional<std::uint64_t> held_bits(PixelType type, long double number);

/// `lists` has the replacements for each of `frames`, in raster order; along an axis where that is
/// 1 they serve the whole image. What is not listed becomes zero.
Image replaced(const Image& image, PixelType type, const Shape& frames,
               std::span<const std::span<Replacement>> lists);

}  // namespace voxmill
