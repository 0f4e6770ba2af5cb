// OME-Zarr's attributes. An image is a group that lists arrays, its levels, from the finest on.
//
// Up to 0.5, OME knows a scale and a translation for each axis; 0.6 adds an affine. What else an
// image says about itself goes into the attribute "voxmill", which is heeded only while it agrees
// with OME's.
#pragma once

#include <vector>

#include "io/pyramid.hpp"
#include "io/zarr/layout.hpp"

namespace voxmill::io::zarr {

inline constexpr std::string_view kFormatName = "OME-Zarr";

inline constexpr std::array<std::string_view, 5> kFrames{"scanner", "aligned", "talairach", "mni",
                                                         "other_template"};

/// OME's attributes, wherever the version puts them.
const Json& ome_attributes(const Node& group);

/// 0 if the node is not an image.
std::size_t multiscale_count(const Node& node);

/// One of the pyramids that a group lists.
struct Multiscale {
  Node group;
  std::size_t number = 0;

  const Json& json() const;
  /// The folders of the levels, relative to the group. They may lead anywhere.
  std::vector<fs::path> level_paths() const;
  /// The name of the coordinate system that the levels are placed in; null before 0.6.
  const Json& own_system() const;
  /// The list of a coordinate system's axes, or before 0.6 of the image's.
  const Json& system_axes(const Json& name) const;
};

/// Of a transformation's input or output.
const Json& system_name(const Json& reference);

/// The axes that OME's list means for an array of `shape`.
AxisOrder listed_axes(const Node& group, const Json& listed, const Extents& shape);

/// The axes of a level of this shape, if the image tells.
std::optional<AxisOrder> read_axes(const Multiscale& image, const Extents& shape);

/// Without the axes that were only stored because OME needs them.
AxisOrder without_added(const Node& group, const Extents& shape, AxisOrder axes);

/// The axes that a plain array's dimensions are named after, if they all are.
std::optional<AxisOrder> named_axes(const Node& array, std::size_t rank);

/// `axes` and `shape` are the level's.
Geometry read_geometry(const Multiscale& image, std::size_t level, const AxisOrder& axes,
                       const Shape& shape);

/// Whether every voxel lies within a thousandth of one in both, along `axes`.
bool agree(const Affine& a, const Affine& b, const Shape& shape, Axes axes);

Axes set_of(const AxisOrder& axes);

/// As near as scales and translations along `axes` come.
Affine upright(const Geometry& geometry, Axes axes);

/// Whether scales and translations cannot place the image's voxels.
bool is_turned(const ImageInfo& info);

/// The axes that are stored for an image, in OME's order: y and x in any case, and z if the image
/// leaves their plane.
AxisOrder stored_axes(const ImageInfo& info);

/// Where the version puts OME's attributes among a group's.
Json& ome_attributes_in(Json& attributes, OmeVersion version);

/// The attributes of an image whose levels are in the folders 0, 1 and so on.
Json image_attributes(const Pyramid& pyramid, const AxisOrder& axes, OmeVersion version);

}  // namespace voxmill::io::zarr
