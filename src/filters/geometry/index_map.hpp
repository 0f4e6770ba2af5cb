// How the voxels of one grid lie in another.
#pragma once

#include <string_view>

#include "voxmill/graph/image.hpp"

namespace voxmill {

/// `image` with the spatial shape and the geometry of `like`. Refuses a spatial axis that `image`
/// lacks, and two images of which only one is calibrated.
ImageInfo on_grid_of(std::string_view step, const ImageInfo& image, const ImageInfo& like);

/// From the indices (x, y, z, 1) of `grid` to positions in `image`, through the world, where
/// `moved` takes the grid's points to the image's, in the image's unit. Points are projected along
/// the axes that `image` lacks.
Affine index_map(const ImageInfo& image, const ImageInfo& grid, const Affine& moved = kIdentity);

/// From the world of `image` to its indices, likewise.
Affine world_to_index(const ImageInfo& image);

}  // namespace voxmill
