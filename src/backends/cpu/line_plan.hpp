// How a separable filter runs: which windows its terms share, and what tile stays in the cache.
#pragma once

#include <vector>

#include "backends/cpu/ring.hpp"
#include "backends/cpu/simd/kernels.hpp"

namespace voxmill::cpu {

struct LinePlan {
  /// A window applied to one result of the stage before.
  struct Branch {
    std::size_t from = 0;
    /// How many samples before the output's own the first tap lies.
    std::int64_t before = 0;
    Taps taps;
  };

  /// The work along one axis. Terms that begin alike share branches; the last stage has one each.
  struct Stage {
    Axis axis = kX;
    /// Where no term has a window, each branch hands on its input.
    bool active = false;
    Ring::Line line;
    std::vector<Branch> branches;
  };

  LinePlan(const pattern::Lines& lines, const Shape& domain);

  const Stage& last() const { return outer.active ? outer : inner; }

  Stage x;
  /// Along the first and the second of y, z and t that have windows; one pass never does all three.
  Stage inner;
  Stage outer;
  /// The largest tile, and the positions that a tile works through beyond its own.
  Shape tile = kOneSample;
  Index halo{};
  std::int64_t plane_ring_bytes = 0;
};

}  // namespace voxmill::cpu
