#pragma once

#include <string>
#include <string_view>

#include "graph/kernel.hpp"

namespace voxmill::gpu {

/// All that a compiler needs for a user's kernel. `prelude` is the driver's.
std::string raw_source(const KernelCode& code, std::string_view prelude);

}  // namespace voxmill::gpu
