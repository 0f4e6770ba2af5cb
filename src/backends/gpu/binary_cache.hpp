// Compiled kernels on disk, in `VOXMILL_CACHE` or the user's cache folder. Any fault is a miss.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace voxmill::gpu {

/// `recipe` is all that the binary depends on.
std::optional<std::string> find_binary(std::string_view recipe);
void store_binary(std::string_view recipe, std::string_view binary);

}  // namespace voxmill::gpu
