// The directions of a grid's axes, to the precision that headers give them.
#pragma once

#include <cmath>

#include "voxmill/core/geometry.hpp"

namespace voxmill::io {

/// Headers round the cosines of directions, DICOM's often to five places or fewer.
inline constexpr double kCosineRounding = 1e-4;

/// Between an axis of the grid and the world's axis in `row` of the affine.
inline double cosine(const Geometry& geometry, Axis axis, int row) {
  return geometry.affine[row][column_of(axis)] / geometry.spacing(axis);
}

/// Whether these axes are those of the world, so that an origin alone places the image.
inline bool is_upright(const Geometry& geometry, Axes axes = kSpatialAxes) {
  for (const Axis axis : (axes & kSpatialAxes).list()) {
    for (int row = 0; row < 3; ++row) {
      const double wanted = row == column_of(axis) ? 1 : 0;
      if (std::abs(cosine(geometry, axis, row) - wanted) > kCosineRounding) return false;
    }
  }
  return true;
}

}  // namespace voxmill::io
