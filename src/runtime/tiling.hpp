// The search for the shape of tiles.
#pragma once

#include <functional>

#include "core/grid.hpp"
#include "runtime/demand.hpp"

namespace voxmill::runtime {

struct TileSearch {
  Box region;
  /// Sides are multiples of these.
  Shape unit = kOneSample;
  /// And of these where they are longer: the chunks of a source.
  Shape grain = kOneSample;
  /// Sides are not cut shorter than these, since halos would be most of the work.
  Shape least = kOneSample;
  Footprint limit;
  /// Cutting goes on to this many tiles, if that makes at most `tolerance` times the work.
  std::int64_t count = 1;
  double tolerance = 1;
  std::function<Demand(const Box& tile)> measure;
};

struct Tiling {
  Shape tile{};
  std::int64_t count = 1;
  /// The peak of the worst tile, and the rest for all tiles together.
  Demand demand;
  /// `demand.work` over that of the region in one piece.
  double redundancy = 1;
  /// If not, this is the smallest tile.
  bool fits = false;

  double cost() const { return demand.work + demand.overhead + 1; }
};

Tiling find_tiling(const TileSearch& search);

}  // namespace voxmill::runtime
