// What a write may do to the folder that it replaces.
#pragma once

#include <string>
#include <vector>

#include "io/zarr/node.hpp"

namespace voxmill::io::zarr {

/// The entries of `target` that are not part of its image or array, such as labels, and so must
/// outlive it. Refuses a folder that cannot be replaced by an image of `info` and of `level_count`
/// levels without a loss.
std::vector<std::string> entries_to_keep(const fs::path& target, const ImageInfo& info,
                                         std::size_t level_count, OmeVersion version);

/// Whether labels of one shape fit an image of the other.
bool has_same_voxels(const Shape& a, const Shape& b);
/// Whether two images of one shape lie alike, to a thousandth of a voxel, or neither is calibrated.
bool has_same_grid(const ImageInfo& a, const ImageInfo& b);

}  // namespace voxmill::io::zarr
