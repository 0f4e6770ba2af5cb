#include "filters/measure/surface.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/grid.hpp"

namespace voxmill::measuring {
namespace {

using std::numbers::pi;

Vector unit(const Vector& a) { return stepped({}, 1 / std::sqrt(dot(a, a)), a); }

Vector cross(const Vector& a, const Vector& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

/// The part of a convex polygon on the sphere that lies on the side of `normal`.
std::vector<Vector> clipped(const std::vector<Vector>& corners, const Vector& normal) {
  std::vector<Vector> kept;
  for (std::size_t k = 0; k < corners.size(); ++k) {
    const Vector& next = corners[(k + 1) % corners.size()];
    const double here = dot(corners[k], normal);
    const double there = dot(next, normal);
    if (here >= 0) kept.push_back(corners[k]);
    if ((here < 0) != (there < 0))
      kept.push_back(unit(stepped(stepped({}, std::abs(there), corners[k]), std::abs(here), next)));
  }
  return kept;
}

/// The share of all lines through a point that are nearer to `own` than to the others of `lines`.
double share_in_space(const Vector& own, const std::vector<Vector>& lines) {
  const Vector side = unit(cross(own, std::abs(own[0]) < 0.5 ? Vector{1, 0, 0} : Vector{0, 1, 0}));
  const Vector up = cross(own, side);
  // Almost a hemisphere.
  std::vector<Vector> cell;
  for (const double sign : {1e6, -1e6}) {
    for (const Vector& corner : {side, up}) cell.push_back(unit(stepped(own, sign, corner)));
  }
  for (const Vector& other : lines) {
    if (&other != &own)
      cell = clipped(clipped(cell, stepped(own, -1, other)), stepped(own, 1, other));
  }
  double angle = 0;
  for (std::size_t k = 0; k < cell.size(); ++k) {
    const Vector& a = cell[k];
    const Vector& b = cell[(k + 1) % cell.size()];
    angle += 2 * std::atan2(dot(own, cross(a, b)), 1 + dot(own, a) + dot(a, b) + dot(b, own));
  }
  return angle / (2 * pi);
}

double share_in_plane(const Vector& own, const std::vector<Vector>& lines) {
  double ahead = pi;
  double behind = pi;
  for (const Vector& other : lines) {
    if (&other == &own) continue;
    const double angle = std::fmod(std::atan2(cross(own, other)[2], dot(own, other)) + pi, pi);
    ahead = std::min(ahead, angle);
    behind = std::min(behind, pi - angle);
  }
  return (ahead + behind) / (2 * pi);
}

}  // namespace

std::vector<expr::Offset> directions_in(const std::vector<Axis>& axes) {
  Shape choices = kOneSample;
  for (const Axis axis : axes) choices[axis] = 3;
  std::vector<expr::Offset> directions;
  each_index(choices, [&](const Index& at) {
    expr::Offset offset{};
    for (const Axis axis : axes) offset[axis] = static_cast<std::int32_t>(at[axis]) - 1;
    if (offset > expr::Offset{}) directions.push_back(offset);
  });
  return directions;
}

// Exits times the cross-section of a line of voxels give a shadow. By Cauchy's formula, a surface
// is 4 times its mean shadow, and a perimeter pi times.
std::vector<double> exit_weights(const Space& space, const std::vector<Axis>& axes) {
  std::vector<Vector> lines;
  std::vector<double> weights;
  for (const expr::Offset& offset : directions_in(axes)) {
    Vector step{};
    for (int a = 0; a < space.rank; ++a) step = stepped(step, offset[axes[a]], space.steps[a]);
    lines.push_back(unit(step));
    weights.push_back(space.voxel_volume / std::sqrt(dot(step, step)));
  }
  for (std::size_t k = 0; k < lines.size(); ++k) {
    weights[k] *= space.rank == 3 ? 4 * share_in_space(lines[k], lines)
                                  : pi * share_in_plane(lines[k], lines);
  }
  return weights;
}

}  // namespace voxmill::measuring
