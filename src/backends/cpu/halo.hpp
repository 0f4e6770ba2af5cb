// For patterns that load a tile together with its halo.
#pragma once

#include "backends/cpu/source.hpp"

namespace voxmill::cpu {

inline Shape with_halo(Shape shape, const Index& reach) {
  for (const Axis axis : kAllAxes) shape[axis] += 2 * reach[axis];
  return shape;
}

/// The row of the domain that stands at `place`, which counts from the corner of the halo.
inline Row row_in_halo(const Box& tile, const Index& reach, const Row& place, const Shape& domain,
                       Border border) {
  const auto at = [&](Axis axis) {
    return fold(tile.start[axis] - reach[axis] + place[axis], domain[axis], border);
  };
  return {at(kT), at(kZ), at(kY)};
}

}  // namespace voxmill::cpu
