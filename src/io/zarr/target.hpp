// What a write may do to the folder that it replaces.
#pragma once

#include <string>
#include <vector>

#include "io/zarr/node.hpp"

namespace voxmill::io::zarr {

/// The folder of the level that is written.
inline const std::string kLevelPath = "0";

/// The entries of `target` that are not part of its image or array, such as labels, and so must
/// outlive it. Refuses a folder that cannot be replaced by an image of `shape` without a loss.
std::vector<std::string> entries_to_keep(const fs::path& target, const Shape& shape,
                                         OmeVersion version);

}  // namespace voxmill::io::zarr
