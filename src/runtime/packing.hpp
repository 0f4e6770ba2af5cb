// Samples in less room, at about the speed of a copy: bool as bits, and repeated words once.
#pragma once

#include <span>

#include "backends/blockwise.hpp"

namespace voxmill::runtime {

/// One row of bytes for all the parts, which have any strides. Equal samples give equal bytes.
Buffer pack(std::span<const Buffer> parts);

/// Fills rooms that have the parts' types and shapes, and any strides.
void unpack(const Buffer& code, std::span<const Buffer> rooms);

}  // namespace voxmill::runtime
