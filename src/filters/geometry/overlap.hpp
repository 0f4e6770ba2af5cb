#pragma once

#include "voxmill/core/geometry.hpp"

namespace voxmill {

/// Whether the box between the voxel centres of a grid meets an image. `map` takes the grid's
/// indices to positions in the image.
bool overlaps(const Shape& image, const Shape& grid, const Affine& map);

}  // namespace voxmill
