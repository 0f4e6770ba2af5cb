// Passes and copies, counted and traced. Work at the place of `lane` goes into that lane's queue,
// and any other into its device's main one.
#pragma once

#include <string>

#include "backends/device.hpp"

namespace voxmill::runtime {

/// The pattern in a few words.
std::string describe_pattern(const Pass& pass);

/// Whether rows can be copied as they lie; otherwise a pass of the CPU does better.
bool has_dense_rows(const Buffer& buffer);

void run_pass(Device& lane, const Pass& pass);

Buffer allocate_at(Device& lane, Place place, PixelType type, const Shape& shape);

/// The buffers have one type and shape, and any places and strides.
void copy_into(Device& lane, const Buffer& from, const Buffer& to);

/// A new dense buffer with the same samples, at `place`.
Buffer copy_to(Device& lane, const Buffer& buffer, Place place);

/// The buffer itself if it is at `place`, else a copy.
Buffer move_to(Device& lane, Buffer buffer, Place place);

}  // namespace voxmill::runtime
