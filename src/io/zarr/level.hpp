// An array as an image.
#pragma once

#include "io/zarr/ome.hpp"

namespace voxmill::io::zarr {

struct Level {
  Layout layout;
  AxisOrder axes;
  /// Without a name.
  ImageInfo info;
};

/// An array that is no level of an image. Refuses one whose axes only the user can tell, unless
/// `options` do.
Level open_array(const Node& array, const ReadOptions& options);

Level open_level(const Store& store, Multiscale image, std::size_t number,
                 const ReadOptions& options);

}  // namespace voxmill::io::zarr
