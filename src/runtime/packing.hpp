// Samples in less room, at about the speed of a copy: bool as bits, and repeated words once.
#pragma once

#include <span>

#include "backends/blockwise.hpp"

namespace voxmill::runtime {

/// Room for a row of bytes that is soon dropped. Threads do not wait for each other to get short
/// ones, and long ones reuse pages although their lengths vary.
Buffer passing_row(std::int64_t bytes);

/// One row of bytes for all the parts, which have any strides. Equal samples give equal bytes.
Buffer pack(std::span<const Buffer> parts);

/// Fills rooms that have the parts' types and shapes, and any strides.
void unpack(const Buffer& code, std::span<const Buffer> rooms);

}  // namespace voxmill::runtime
