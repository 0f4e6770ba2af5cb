#include "filters/measure/space.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace voxmill::measuring {
namespace {

/// One of Jacobi's rotations, which clears `matrix[p][q]` and turns `vectors` with it. False if
/// that is too small to matter.
bool rotate(Square& matrix, Square& vectors, int p, int q) {
  const double off = matrix[p][q];
  if (!(std::abs(off) > 0x1p-54 * std::max(matrix[p][p], matrix[q][q])) || off == 0) return false;
  const double gap = (matrix[q][q] - matrix[p][p]) / (2 * off);
  const double tangent = std::copysign(1.0, gap) / (std::abs(gap) + std::sqrt(gap * gap + 1));
  const double cosine = 1 / std::sqrt(tangent * tangent + 1);
  const double sine = tangent * cosine;
  const auto turn = [&](double& a, double& b) {
    std::tie(a, b) = std::pair(cosine * a - sine * b, sine * a + cosine * b);
  };
  matrix[p][p] -= tangent * off;
  matrix[q][q] += tangent * off;
  matrix[p][q] = matrix[q][p] = 0;
  const int other = 3 - p - q;
  turn(matrix[other][p], matrix[other][q]);
  matrix[p][other] = matrix[other][p];
  matrix[q][other] = matrix[other][q];
  for (int k = 0; k < 3; ++k) turn(vectors[p][k], vectors[q][k]);
  return true;
}

}  // namespace

Space::Space(const Geometry& geometry, const std::vector<Axis>& axes)
    : rank(static_cast<int>(axes.size())) {
  for (int a = 0; a < rank; ++a) {
    Vector rest{};
    for (int k = 0; k < 3; ++k) rest[k] = geometry.affine[k][column_of(axes[a])];
    for (int b = 0; b < a; ++b) {
      steps[a][b] = dot(rest, basis[b]);
      rest = stepped(rest, -steps[a][b], basis[b]);
    }
    steps[a][a] = std::sqrt(dot(rest, rest));
    for (int k = 0; k < 3; ++k) basis[a][k] = rest[k] / steps[a][a];
    voxel_volume *= steps[a][a];
  }
}

Ellipsoid Space::ellipsoid(const Square& covariance) const {
  constexpr int kMostSweeps = 16;
  Square moments{};
  for (int a = 0; a < rank; ++a) {
    Vector spread{};
    for (int b = 0; b < rank; ++b) spread = stepped(spread, covariance[a][b], steps[b]);
    for (int k = 0; k < rank; ++k) moments[k] = stepped(moments[k], steps[a][k], spread);
  }
  Square vectors = basis;
  bool has_turned = true;
  for (int sweep = 0; sweep < kMostSweeps && std::exchange(has_turned, false); ++sweep) {
    for (int q = 1; q < rank; ++q) {
      for (int p = 0; p < q; ++p) has_turned |= rotate(moments, vectors, p, q);
    }
  }
  Ellipsoid result;
  for (int a = 0; a < rank; ++a) {
    int place = 0;
    for (int b = 0; b < rank; ++b)
      place += moments[b][b] > moments[a][a] || (moments[b][b] == moments[a][a] && b > a) ? 1 : 0;
    result.lengths[place] = std::sqrt(4 * (rank + 2) * std::max(moments[a][a], 0.0));
    const double largest = std::ranges::max(vectors[a], {}, [](double v) { return std::abs(v); });
    result.directions[place] = stepped({}, std::copysign(1.0, largest), vectors[a]);
  }
  return result;
}

}  // namespace voxmill::measuring
