// What a bug report says of the machine. None of it tells whose machine it is.
#pragma once

#include <optional>
#include <string>

namespace voxmill::os {

/// The distribution, the kernel, the architecture and the C library.
std::string system_text();
std::string processor_name();
std::optional<std::string> nvidia_driver_version();

}  // namespace voxmill::os
