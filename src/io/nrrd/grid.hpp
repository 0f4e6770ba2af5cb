// Which axes the dimensions of a NRRD file are, and where its voxels lie.
#pragma once

#include <array>
#include <vector>

#include "io/nrrd/header.hpp"
#include "io/order.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill::io::nrrd {

struct Arrangement {
  /// For each axis the number of its dimension, or -1.
  std::array<int, kAxisCount> numbers{-1, -1, -1, -1, -1};
  Order order{};

  bool has(Axis axis) const { return numbers[axis] >= 0; }
};

/// Refuses dimensions that are more than x, y, z, t and c.
Arrangement arrange(const Text& header, const std::vector<Dimension>& dimensions);

/// The key under which Slicer lists the times of a sequence that runs along a dimension.
std::string index_values_key(int number);

/// A unit that is not known is refused, unless the user `has_unit` to put in its place.
Geometry read_geometry(const Text& header, const Space& space,
                       const std::vector<Dimension>& dimensions, const Arrangement& axes,
                       bool has_unit);

}  // namespace voxmill::io::nrrd
