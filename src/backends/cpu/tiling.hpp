// Cutting a pass's output into tasks.
#pragma once

#include <cstdint>

#include "backends/cpu/source.hpp"
#include "backends/device.hpp"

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

/// The samples that `box` has in each of its rows.
inline Run run_of(const Box& box) {
  return {box.start[kX] * box.shape[kC], box.shape[kX] * box.shape[kC]};
}

/// Calls `function` with each row of `box`, in raster order.
void each_row(const Box& box, auto function) {
  Row row{};
  for (row[kT] = box.start[kT]; row[kT] < box.end(kT); ++row[kT]) {
    for (row[kZ] = box.start[kZ]; row[kZ] < box.end(kZ); ++row[kZ]) {
      for (row[kY] = box.start[kY]; row[kY] < box.end(kY); ++row[kY]) function(row);
    }
  }
}

/// Where rows and runs of a pass's domain lie in its output.
class OutputMap {
 public:
  explicit OutputMap(const Pass& pass);

  std::int64_t pitch(Axis axis) const { return strides_[axis]; }
  std::byte* address(const Row& row, Run run) const {
    return data_ + (origin_ + row[kT] * strides_[kT] + row[kZ] * strides_[kZ] +
                    row[kY] * strides_[kY] + run.first * strides_[kC]);
  }

 private:
  std::byte* data_;
  std::int64_t origin_ = 0;
  Index strides_;  // In bytes.
};

/// As `leading_part`, but with all channels.
Shape leading_voxels(const Shape& shape, std::int64_t samples);

}  // namespace voxmill::cpu
