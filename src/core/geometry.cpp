#include "voxmill/core/geometry.hpp"

#include <algorithm>
#include <cmath>

namespace voxmill {
namespace {

using Vector = std::array<double, 3>;

Vector column(const Affine& affine, int number) {
  return {affine[0][number], affine[1][number], affine[2][number]};
}

double determinant(const std::array<Vector, 3>& m) {
  return m[0][0] * (m[1][1] * m[2][2] - m[1][2] * m[2][1]) -
         m[0][1] * (m[1][0] * m[2][2] - m[1][2] * m[2][0]) +
         m[0][2] * (m[1][0] * m[2][1] - m[1][1] * m[2][0]);
}

Vector world(const Affine& affine, const Vector& index) {
  Vector point = column(affine, 3);
  for (int row = 0; row < 3; ++row) {
    for (int k = 0; k < 3; ++k) point[row] += affine[row][k] * index[k];
  }
  return point;
}

}  // namespace

double Geometry::spacing(Axis axis) const {
  if (axis == kT) return time_step > 0 ? time_step : 1;
  if (axis == kC || !calibrated()) return 1;
  const Vector step = column(affine, column_of(axis));
  return std::hypot(step[0], step[1], step[2]);
}

double grid_distance(const Geometry& a, const Geometry& b, const Shape& shape) {
  if (a.affine == b.affine && a.unit == b.unit) return 0;
  const std::array steps{column(a.affine, 0), column(a.affine, 1), column(a.affine, 2)};
  const double ratio = unit_ratio(b.unit, a.unit);
  double worst = 0;
  for (unsigned corner = 0; corner < 8; ++corner) {
    Vector index{};
    for (const Axis axis : {kZ, kY, kX}) {
      const int k = column_of(axis);
      if ((corner >> k & 1U) != 0) index[k] = static_cast<double>(shape[axis] - 1);
    }
    Vector gap = world(b.affine, index);
    const Vector own = world(a.affine, index);
    for (int row = 0; row < 3; ++row) gap[row] = gap[row] * ratio - own[row];
    // Cramer's rule turns the gap into steps along each axis of `a`.
    for (int k = 0; k < 3; ++k) {
      std::array replaced = steps;
      replaced[k] = gap;
      const double voxels = std::abs(determinant(replaced) / determinant(steps));
      worst = std::isnan(voxels) ? INFINITY : std::max(worst, voxels);
    }
  }
  return worst;
}

}  // namespace voxmill
