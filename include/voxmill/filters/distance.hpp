// Exact Euclidean distances between the centres of voxels. Each time point and channel is taken on
// its own, and so is each slice that `axes` leaves out. Any value but zero, NaN too, is foreground.
// Nothing lies past the image's edges.
//
// Physical distances are refused on a sheared grid, whose axes are not at right angles.
#pragma once

#include <optional>

#include "voxmill/filters/neighbourhood.hpp"

namespace voxmill {

struct DistanceOptions {
  /// Gives the background minus its distance to the foreground, in place of 0.
  bool is_signed = false;
  /// If not given, the image's unit, or voxels where it has none.
  std::optional<Units> units;
  /// The length of a step along each of `axes`, in place of the image's geometry.
  std::optional<PerAxis<double>> spacing;
  std::optional<Axes> axes;
  /// float32 or float64.
  PixelType dtype = PixelType::float32;
};

/// The distance from each voxel of the foreground to the nearest one of the background, or infinity
/// if there is none. In an image that is marked as labels, other objects count as background.
Image distance(const Image& image, const DistanceOptions& options = {});

struct ExpandLabelsOptions {
  /// Voxels or a physical length; it may be infinite. One for each axis gives an ellipsoid.
  Lengths distance = 1;
  /// The length of a step along each of `axes`, in the unit of a bare `distance`.
  std::optional<PerAxis<double>> spacing;
  std::optional<Axes> axes;
};

/// Gives the background within `distance` of an object the label of the nearest one. Of equally
/// near voxels the first in raster order wins.
Image expand_labels(const Image& labels, const ExpandLabelsOptions& options = {});

}  // namespace voxmill
