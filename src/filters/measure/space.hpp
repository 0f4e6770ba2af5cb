// The line, plane or space that objects lie in, with its true lengths and angles.
#pragma once

#include <array>
#include <vector>

#include "voxmill/core/geometry.hpp"

namespace voxmill::measuring {

using Vector = std::array<double, 3>;
using Square = std::array<Vector, 3>;

inline double dot(const Vector& a, const Vector& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/// `a` plus `factor` times `b`.
inline Vector stepped(const Vector& a, double factor, const Vector& b) {
  return {a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]};
}

/// The axes of the ellipsoid that has some second moments, longest first.
struct Ellipsoid {
  Vector lengths{};
  /// In the world's x, y and z; the largest component is positive.
  Square directions{};
};

struct Space {
  Space(const Geometry& geometry, const std::vector<Axis>& axes);

  /// The ellipsoid for a covariance of the indices along the axes.
  Ellipsoid ellipsoid(const Square& covariance) const;

  int rank;
  /// Unit vectors of the world, at right angles.
  Square basis{};
  /// One voxel along each of the axes, in that basis.
  Square steps{};
  double voxel_volume = 1;
};

}  // namespace voxmill::measuring
