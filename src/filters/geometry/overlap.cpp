// Two boxes are apart if their shadows are, on a line that is square to two of their edges.
#include "filters/geometry/overlap.hpp"

#include <cmath>
#include <vector>

namespace voxmill {
namespace {

using Vector = std::array<double, 3>;

double dot(const Vector& a, const Vector& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

Vector cross(const Vector& a, const Vector& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

}  // namespace

bool overlaps(const Shape& image, const Shape& grid, const Affine& map) {
  // Half of each edge of the two boxes, and the way from one middle to the other.
  std::vector<Vector> edges;
  Vector gap{map[0][3], map[1][3], map[2][3]};
  for (const Axis axis : kSpatialAxes.list()) {
    const int k = column_of(axis);
    edges.emplace_back()[k] = static_cast<double>(image[axis]) / 2;
    gap[k] -= static_cast<double>(image[axis] - 1) / 2;
    Vector& edge = edges.emplace_back();
    for (int row = 0; row < 3; ++row) {
      edge[row] = map[row][k] * static_cast<double>(grid[axis] - 1) / 2;
      gap[row] += edge[row];
    }
  }
  for (const Vector& one : edges) {
    for (const Vector& other : edges) {
      const Vector line = cross(one, other);
      double reach = 0;
      for (const Vector& edge : edges) reach += std::abs(dot(line, edge));
      if (std::abs(dot(line, gap)) > reach) return false;
    }
  }
  return true;
}

}  // namespace voxmill
