#pragma once

#include "core/lattice.hpp"

namespace voxmill {

/// Calls `function(first, count)` with all blank places but the one that follows each row.
void each_blank(const Lattice& lattice, const auto& function) {
  const std::int64_t end = lattice.margin + sample_count(lattice.padded);
  function(0, lattice.margin);
  function(end, lattice.count - end);
  for (const Axis axis : {kT, kZ, kY}) {
    if (lattice.padded[axis] == lattice.shape[axis]) continue;
    const std::int64_t stride = lattice.strides[axis];
    for (std::int64_t at = end - stride; at > lattice.margin; at -= lattice.padded[axis] * stride)
      function(at, stride);
  }
}

}  // namespace voxmill
