#pragma once

#include "backends/device.hpp"

namespace voxmill::runtime {

/// Runs the pass and counts it.
void run_pass(Device& device, const Pass& pass);

/// A new dense buffer with the same samples, at `place`.
Buffer copy_to(const Buffer& buffer, Place place);

/// The buffer itself if it is at `place`, else a copy.
Buffer move_to(Buffer buffer, Place place);

}  // namespace voxmill::runtime
