#include "filters/ball.hpp"

#include <cmath>

namespace voxmill {

// Offsets on the surface must survive rounding, and files store spacings as float32.
Ball::Ball(const Scope& scope, const Lengths& radius)
    : radii_(scope.voxels("radius", radius, kLongestRadius)),
      limit_(1 + (units_of(radius) == Units::physical ? 2e-6 : 1e-14)) {}

std::int64_t Ball::reach(Axis axis, const Index& offset) const {
  double left = limit_;
  for (const Axis other : kAllAxes) {
    if (other == axis || offset[other] == 0) continue;
    if (radii_[other] == 0) return -1;
    const double part = static_cast<double>(offset[other]) / radii_[other];
    left -= part * part;
  }
  return left < 0 ? -1 : static_cast<std::int64_t>(radii_[axis] * std::sqrt(left));
}

}  // namespace voxmill
