// Frames in one flat array, where a sample's neighbours lie at fixed distances. Blank places follow
// each line of a frame and stand at both ends of the array, so no step needs a test for edges.
#pragma once

#include <cstdint>
#include <vector>

#include "voxmill/core/buffer.hpp"

namespace voxmill {

struct Lattice {
  /// `frame` has the lengths of `samples` along the axes that neighbours lie along, and else 1.
  Lattice(const Shape& samples, const Shape& frame);

  /// The distances to the later neighbours, in rising order.
  std::vector<std::int64_t> steps(int connectivity) const;
  /// The samples within an array of `count` places.
  Buffer samples_in(Buffer places) const;

  Shape shape;
  /// With the blanks that follow.
  Shape padded;
  /// From the slowest axis to the fastest, which is x.
  std::array<Axis, kAxisCount> order{kC, kT, kZ, kY, kX};
  Index strides{};
  /// The blanks at each end: more than the longest step, and a multiple of 64.
  std::int64_t margin = 0;
  /// All places; a multiple of 64.
  std::int64_t count = 0;
};

}  // namespace voxmill
