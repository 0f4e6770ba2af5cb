#include "io/tiff/stack.hpp"

#include <algorithm>
#include <cmath>

namespace voxmill::io::tiff {
namespace {

bool is_positive(double value) { return std::isnormal(value) && value > 0; }

}  // namespace

std::int64_t Stack::plane_at(const Index& position) const {
  return position[kT] * strides[kT] + position[kZ] * strides[kZ] + position[kC] * strides[kC];
}

bool Stack::add_axis(Axis axis, std::int64_t count) {
  if (count < 1 || count > INT32_MAX / plane_count() || strides[axis] != 0) return false;
  strides[axis] = plane_count();
  counts[axis] = count;
  return true;
}

void Stack::calibrate(const std::array<Length, 3>& spacings) {
  Affine affine = kIdentity;
  bool has_depth = true;
  const Unit unit = spacings.back().unit;
  for (const Axis axis : {kZ, kY, kX}) {
    const Length& given = spacings[axis - kZ];
    const double spacing = given.value * unit_ratio(given.unit, unit);
    if (given.unit != Unit::none && unit != Unit::none && is_positive(spacing)) {
      affine[column_of(axis)][column_of(axis)] = spacing;
    } else if (axis == kZ) {
      has_depth = false;
    } else {
      return;
    }
  }
  lacks_depth = !has_depth;
  geometry.affine = affine;
  geometry.unit = unit;
}

}  // namespace voxmill::io::tiff
