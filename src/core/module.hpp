#pragma once

#include <string_view>

namespace voxmill::os {

/// Loads the module `name`, which lies beside this library, for good, and returns the address of
/// its `voxmill_module`. Throws `FileError` if it, or a library that it needs, is missing.
const void* load_module(std::string_view name);

}  // namespace voxmill::os
