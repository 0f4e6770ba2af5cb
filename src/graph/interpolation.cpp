#include "voxmill/graph/interpolation.hpp"

#include <cmath>
#include <numbers>

namespace voxmill {
namespace {

double sinc(double x) {
  if (x == std::trunc(x)) return x == 0 ? 1 : 0;
  return std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
}

}  // namespace

double weight_at(Interpolation kind, double offset) {
  if (kind == Interpolation::nearest) return offset > -0.5 && offset <= 0.5 ? 1 : 0;
  const double distance = std::abs(offset);
  const double left = radius_of(kind) - distance;
  if (left <= 0) return 0;
  if (kind == Interpolation::lanczos) return sinc(distance) * sinc(distance / 3);
  if (kind != Interpolation::cubic) return left;
  return distance < 1 ? 2.0 / 3 - distance * distance * left / 2 : left * left * left / 6;
}

}  // namespace voxmill
