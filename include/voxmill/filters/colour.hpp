// Between the channels of video, Y, Cb and Cr, and those of pictures, by the matrix of BT.601.
#pragma once

#include <optional>

#include "voxmill/graph/image.hpp"

namespace voxmill {

struct ColourOptions {
  /// Bits in a sample, from 8 to 16; the default is 16 for uint16 and otherwise 8.
  std::optional<int> depth;
  /// Whether Y runs over all values, rather than from 16 to 235 at 8 bits. R, G and B always do.
  bool full_range = false;
};

/// The image has three channels, or a fourth that is passed on. uint8 and uint16 keep their type,
/// and saturate at the depth; others give floats, which are not clipped.
Image to_rgb(const Image& image, const ColourOptions& options = {});
Image to_ycbcr(const Image& image, const ColourOptions& options = {});

}  // namespace voxmill
