// A frame is stored as one plane after another, and those of chroma may be smaller.
#pragma once

#include <cstdint>

#include "voxmill/io/video.hpp"

namespace voxmill::io::y4m {

struct Plane {
  Plane(const VideoFormat& format, std::int64_t channel);

  /// The pixels in a block of 2^shift_y by 2^shift_x share a sample.
  int shift_y = 0;
  int shift_x = 0;
  Shape shape;
  std::int64_t bytes;

  /// The samples that the pixels of `box` have.
  Box under(const Box& box) const;
};

std::int64_t frame_bytes(const VideoFormat& format);

/// A host buffer in which each channel of each time point is dense.
Buffer allocate_planar(PixelType type, const Shape& shape);

/// One channel of one time point.
Buffer plane_of(const Buffer& pixels, std::int64_t t, std::int64_t c);

/// Fills `pixels`, which begin at `start` in their frame, from the samples under them. Both are
/// dense.
void expand(const Plane& plane, const Buffer& samples, const Index& start, const Buffer& pixels);

/// The dense samples of a whole plane, from its pixels, which have any strides.
Buffer shrink(const Plane& plane, const Buffer& pixels);

}  // namespace voxmill::io::y4m
