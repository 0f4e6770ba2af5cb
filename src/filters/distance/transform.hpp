// The separable distance transform, from the operators of graph/operators/nearest.hpp.
#pragma once

#include "filters/distance/metric.hpp"

namespace voxmill::nearest {

/// Which voxels a distance is to.
enum class Goal : std::uint8_t {
  zero,
  /// Those whose value is not the voxel's own.
  other,
  /// The same from voxels that are not zero; the rest have a distance of 0.
  other_from_nonzero
};

/// In the float type `type`; infinite where there is no such voxel.
Image distances(const Image& image, Goal goal, const Metric& metric, PixelType type);

/// The value of the nearest voxel that is not zero, within the ellipsoid of the offsets whose
/// squared length in `radii` is at most `limit`; else 0. Of equally near voxels the first in raster
/// order wins.
Image nearest_labels(std::string_view step, const Image& labels, const Steps& radii, double limit);

}  // namespace voxmill::nearest
