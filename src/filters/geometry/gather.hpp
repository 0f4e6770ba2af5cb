// Reading an image at any positions.
#pragma once

#include "filters/geometry/interpolation.hpp"

namespace voxmill {

/// Where the voxels of a result read. See `pattern::Gather`.
struct Reading {
  /// From the result's indices (x, y, z, 1) to positions in the image.
  Affine map{};
  /// On the result's grid. One unit of channel j adds `pushes[j]` to the position (x, y, z).
  std::optional<Image> field;
  std::vector<std::array<double, 3>> pushes;
  Border mode = Border::constant;
  double cval = 0;
  bool grid_mode = true;
  /// If false, the image holds the coefficients of the spline already.
  bool prefilter = true;
};

/// The image described by `grid`, which has the t and c of `image`, or the t of the field. `how`
/// sets its type. There is no anti-aliasing.
Image gather(std::string_view step, const Image& image, ImageInfo grid, const Reading& reading,
             const Interpolator& how);

}  // namespace voxmill
