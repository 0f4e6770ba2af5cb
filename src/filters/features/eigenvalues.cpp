// The usual closed form takes all three roots of the characteristic cubic, and loses half the
// digits of two that are close. Here the cubic gives only the root that lies apart. Taking its
// eigenvector out of the matrix leaves a remainder whose norm is the gap between the other two.
#include "filters/features/eigenvalues.hpp"

#include <fmt/format.h>

#include <limits>

#include "filters/derivatives.hpp"

namespace voxmill {
namespace {

using expr::Value;

/// Divides `values` by a size, so that their squares and cubes stay in range, and returns it.
Value normalise(std::span<Value> values) {
  Value size = abs(values[0]);
  for (const Value& value : values.subspan(1)) size = size + abs(value);
  const double least = size.type() == PixelType::float32 ? std::numeric_limits<float>::min()
                                                         : std::numeric_limits<double>::min();
  const Value scale = 1 / (size + least);
  for (Value& value : values) value = value * scale;
  return size;
}

std::vector<Value> of_two_rows(std::span<const Value> m) {
  std::array parts{(m[0] - m[2]) * 0.5, m[1]};
  const Value mean = m[2] + parts[0];
  const Value size = normalise(parts);
  const Value gap = sqrt(sum_of_squares(parts)) * size;
  return {mean + gap, mean - gap};
}

/// The greatest root of z^3 - 3 z = q, for q from 0 to 2.
Value greatest_root(const Value& q) {
  Value z = 8.4782455e-06;
  for (const double term : {-9.13384532e-05, 0.00047901886, -0.0017861956, 0.00609809596,
                            -0.0240386752, 0.166665043, 1.73205083}) {
    z = fma(z, q, term);
  }
  for (int step = 0; step < (q.type() == PixelType::float64 ? 2 : 0); ++step) {
    z = z - fma(fma(z, z, -3), z, -q) / (3 * fma(z, z, -1));
  }
  return z;
}

std::vector<Value> of_three_rows(std::span<const Value> m) {
  // The matrix less its mean eigenvalue is a d e / d b f / e f c, times `size`.
  std::array parts{m[0] - m[5], m[3] - m[5], m[1], m[2], m[4]};
  const Value mean = fma(parts[0] + parts[1], 1.0 / 3, m[5]);
  const Value size = normalise(parts);
  const Value c = (parts[0] + parts[1]) * (-1.0 / 3);
  const Value a = parts[0] + c;
  const Value b = parts[1] + c;
  const Value d = parts[2];
  const Value e = parts[3];
  const Value f = parts[4];

  // Its eigenvalues are p z, where z^3 - 3 z = determinant / p^3. A zero matrix gets a tiny p.
  const Value dd = d * d;
  const Value ee = e * e;
  const Value ff = f * f;
  const Value pp = fma(fma(a, a, fma(-b, c, dd + ee + ff)), 1.0 / 3, 0x1p-60);
  const Value p = sqrt(pp);
  const Value determinant = fma(a, fma(b, c, -ff), fma(d, fma(2 * e, f, -(c * d)), -(b * ee)));
  const Value is_lowest = determinant < 0;
  const Value distance = p * greatest_root(abs(determinant) / (pp * p));
  const Value apart = select(is_lowest, -distance, distance);

  // The adjugate of the matrix less `apart` is a multiple of that eigenvector's outer product.
  const Value u = a - apart;
  const Value v = b - apart;
  const Value w = c - apart;
  const Value centre = apart * -0.5;
  const Value factor = centre / fma(apart, apart, -pp);
  const std::array diagonal{fma(factor, fma(v, w, -ff), a - centre),
                            fma(factor, fma(u, w, -ee), b - centre),
                            fma(factor, fma(u, v, -dd), c - centre)};
  const std::array others{fma(factor, fma(e, f, -(d * w)), d), fma(factor, fma(d, f, -(e * v)), e),
                          fma(factor, fma(d, e, -(f * u)), f)};
  const Value gap = sqrt(fma(sum_of_squares(diagonal), 0.5, sum_of_squares(others)));

  const Value high = centre + gap;
  const Value low = centre - gap;
  return {fma(select(is_lowest, high, apart), size, mean),
          fma(select(is_lowest, low, high), size, mean),
          fma(select(is_lowest, apart, low), size, mean)};
}

}  // namespace

std::vector<Value> eigenvalues_of(std::span<const Value> triangle) {
  if (triangle.size() == 1) return {triangle[0]};
  return triangle.size() == 3 ? of_two_rows(triangle) : of_three_rows(triangle);
}

void check_matrix_axes(const Scope& scope, std::size_t least) {
  if (scope.axes().size() >= least && scope.axes().size() <= 3) return;
  refuse(scope.step(), "axes", fmt::format("\"{}\"", scope.letters()),
         fmt::format("from {} to 3 axes", least));
}

}  // namespace voxmill
