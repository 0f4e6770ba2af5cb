#pragma once

#include "backends/device.hpp"

namespace voxmill::cpu {

/// A stencil's steps, one behind the other, with what lies between them in the cache.
void run_steps(const pattern::Stencil& stencil, const Pass& pass);

}  // namespace voxmill::cpu
