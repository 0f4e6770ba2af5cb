// Cutting a pass's output into tasks.
#pragma once

#include <cstdint>

#include "backends/cpu/source.hpp"
#include "voxmill/core/shape.hpp"

namespace voxmill::cpu {

/// Tiles of about equal size that cover a box. A tile has all channels.
class Tiling {
 public:
  /// Tiles are at most `largest`, and smaller where that keeps `threads` busy at little cost in
  /// halos. Each tile also works through `halo` more positions along each axis.
  Tiling(const Box& box, const Shape& largest, const Index& halo, std::int64_t threads);

  /// The shape of the largest tile.
  const Shape& tile() const { return tile_; }
  std::int64_t count() const;
  Box operator[](std::int64_t number) const;

 private:
  Box box_;
  Shape tile_{};
};

/// Calls `function` with the samples that `box` has in each of its rows, in raster order.
void each_run(const Box& box, auto function) {
  Run run{{}, box.start[kX] * box.shape[kC], box.shape[kX] * box.shape[kC]};
  for (run.row[kT] = box.start[kT]; run.row[kT] < box.end(kT); ++run.row[kT]) {
    for (run.row[kZ] = box.start[kZ]; run.row[kZ] < box.end(kZ); ++run.row[kZ]) {
      for (run.row[kY] = box.start[kY]; run.row[kY] < box.end(kY); ++run.row[kY]) function(run);
    }
  }
}

/// The shape of about `samples` within `shape` that is longest along the fastest axes.
Shape leading_part(const Shape& shape, std::int64_t samples);

}  // namespace voxmill::cpu
