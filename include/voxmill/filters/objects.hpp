// Connected objects. Each time point and channel is taken on its own, and so is each slice that
// `axes` leaves out. Any value but zero, NaN too, is foreground. In an image that is marked as
// labels, only equal values connect.
//
// `connectivity` is along how many axes at once a neighbour may lie: 1 for faces, 2 with edges and
// 3 with corners. More than there are axes means all neighbours.
#pragma once

#include <optional>
#include <string_view>

#include "voxmill/core/border.hpp"
#include "voxmill/filters/neighbourhood.hpp"
#include "voxmill/filters/operand.hpp"

namespace voxmill {

struct LabelOptions {
  std::optional<int> connectivity;
  /// In place of `connectivity`: a symmetric array of 3 along each of `axes`, as in SciPy, or the
  /// box or ball of radius 1.
  std::optional<Footprint> structure;
  std::optional<Axes> axes;
  PixelType dtype = PixelType::int32;
};

/// Numbers the objects from 1 in the raster order of their first voxels, as scipy.ndimage.label
/// does; by default faces connect. More objects than `dtype` holds is a `ValueError` when the
/// pixels are computed.
Image label(const Image& image, const LabelOptions& options = {});

struct HysteresisOptions {
  std::optional<Operand> low;
  std::optional<Operand> high;
  int connectivity = 1;
  std::optional<Axes> axes;
};

/// The mask of the voxels above `low` that are connected, through such voxels, to one above `high`.
Image hysteresis(const Image& image, const HysteresisOptions& options);

struct CannyOptions {
  Lengths sigma = 1;
  /// Lengths of the gradient. One that is not given is half or twice the other; with neither,
  /// `high` is a fifth of the greatest.
  std::optional<double> low;
  std::optional<double> high;
  Border mode = Border::nearest;
  double cval = 0;
  std::optional<Axes> axes;
  std::optional<Units> units;
};

/// The mask of the voxels where the smoothed image's gradient is longest along its own direction,
/// kept by hysteresis over all neighbours.
Image canny(const Image& image, const CannyOptions& options = {});

struct FillHolesOptions {
  /// Of the background.
  int connectivity = 1;
  std::optional<Axes> axes;
};

/// The mask of the foreground, and of the background that is not connected to the image's edge.
/// Labels keep their type and values: a hole takes the label that borders it, and stays background
/// if several do.
Image fill_holes(const Image& image, const FillHolesOptions& options = {});

/// The next three steps keep the image's type and values, and set whole objects to zero.
struct ObjectOptions {
  /// By default 1, but all neighbours for labels, so that no object of `label` falls apart.
  std::optional<int> connectivity;
  std::optional<Axes> axes;
};

/// Removes the objects that touch the image's edge, along the axes that are longer than 1.
Image clear_border(const Image& image, const ObjectOptions& options = {});

/// Keeps the object with the most voxels; of several, the first.
Image keep_largest(const Image& image, const ObjectOptions& options = {});

/// A bare number is voxels; "200mm3", "3ml", "5ul" and "5um2" are physical.
struct Volume {
  constexpr Volume(double amount = 0, Unit in = Unit::none, int power = 3)
      : value(amount), unit(in), dimensions(power) {}
  static Volume parse(std::string_view text);

  double value;
  Unit unit;
  int dimensions;
};

struct RemoveSmallOptions {
  std::optional<Volume> min_size;
  /// As in `ObjectOptions`.
  std::optional<int> connectivity;
  std::optional<Axes> axes;
};

/// Removes the objects that are smaller than `min_size`.
Image remove_small(const Image& image, const RemoveSmallOptions& options);

struct RegionGrowOptions {
  /// One voxel's index along each of `axes`, or a mask of voxels; exactly one of the two.
  std::optional<PerAxis<int>> seed;
  std::optional<Image> seeds;
  /// The least and the greatest value of the region.
  std::optional<Operand> low;
  std::optional<Operand> high;
  /// In place of those, how far a value may be from that of `seed`; 0 if nothing else is given.
  std::optional<double> tolerance;
  int connectivity = 1;
  std::optional<Axes> axes;
};

/// The mask of the voxels in the range of values that are connected, through such voxels, to a
/// seed.
Image region_grow(const Image& image, const RegionGrowOptions& options);

}  // namespace voxmill
