// From stored samples to the values that they stand for.
#pragma once

#include <span>

#include "io/dicom/frame.hpp"

namespace voxmill::io::dicom {

/// MONOCHROME1 shows its least value as white, which no image can say. So where values have no
/// scale of their own, this sets the frames' slope and intercept to mirror them.
void mirror_inverted(std::span<Frame> frames);

/// The stored type if nothing is rescaled, and else the narrowest that is exact for every value
/// that the stored bits can have.
PixelType value_type(std::span<const Frame> frames);

/// Drops the unused bits, and applies the table or the slope and intercept. The rows of both
/// buffers have no gaps.
void convert(const Frame& frame, const Buffer& stored, const Buffer& values);

}  // namespace voxmill::io::dicom
