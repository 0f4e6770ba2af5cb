#pragma once

#include <string>

namespace voxmill::gpu::opencl {

/// NVIDIA's compiler ignores `#line`, and reports places as <kernel>:LINE. This gives them the
/// files and lines that `source` names.
std::string with_own_lines(const std::string& log, const std::string& source);

}  // namespace voxmill::gpu::opencl
