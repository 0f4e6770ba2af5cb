// OME-Zarr's attributes. An image is a group that lists arrays, its levels, from the finest on.
//
// OME knows a scale and a translation for each axis. What else an image says about itself goes into
// the attribute "voxmill", which is heeded only while it agrees with OME's.
#pragma once

#include <vector>

#include "io/zarr/layout.hpp"

namespace voxmill::io::zarr {

/// The folders of the levels, relative to the group. None if the node is not an image.
std::vector<fs::path> level_paths(const Node& group);

/// OME's attributes, wherever the version puts them.
const Json& ome_attributes(const Node& group);

/// The axes of an image's level of this shape.
AxisOrder read_axes(const Node& group, const Extents& shape);

/// The axes that a plain array's dimensions are named after, if they all are.
std::optional<AxisOrder> named_axes(const Node& array, std::size_t rank);

Geometry read_geometry(const Node& group, std::size_t level, const AxisOrder& axes);

/// The axes that are stored for an image: in OME's order, and y and x in any case.
AxisOrder stored_axes(Axes axes);

/// The attributes of an image whose only level is at `level_path`.
Json image_attributes(const ImageInfo& info, OmeVersion version, const std::string& level_path);

}  // namespace voxmill::io::zarr
