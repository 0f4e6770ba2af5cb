// Cutting boxes into parts.
#pragma once

#include <cstdint>

#include "voxmill/core/shape.hpp"

namespace voxmill {

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// The parts of one shape that fill a box from its start, in raster order. The last are cut short.
class Grid {
 public:
  Grid(const Box& box, const Shape& part);

  const Box& box() const { return box_; }
  std::int64_t count() const { return sample_count(counts_); }
  Box operator[](std::int64_t number) const;

 private:
  Box box_;
  Shape part_;
  Shape counts_{};
};

/// The shape of at most `samples`, and at least one, within `shape` that is longest along the
/// fastest axes. Parts of this shape are stretches of a dense buffer.
Shape leading_part(const Shape& shape, std::int64_t samples);

/// The longest parts of `box` that are stretches of a dense buffer of `shape`.
Grid stretches(const Box& box, const Shape& shape);

/// The whole chunks that meet `box`, in an image of `shape`.
Box rounded_out(const Box& box, const Shape& chunk, const Shape& shape);

/// What both hold; it may be empty.
Box overlap(const Box& a, const Box& b);

/// `box` as seen from `origin`.
Box relative(Box box, const Index& origin);

/// Visits every position in raster order.
void each_index(const Shape& shape, auto function) {
  Index at{};
  for (at[kT] = 0; at[kT] < shape[kT]; ++at[kT]) {
    for (at[kZ] = 0; at[kZ] < shape[kZ]; ++at[kZ]) {
      for (at[kY] = 0; at[kY] < shape[kY]; ++at[kY]) {
        for (at[kX] = 0; at[kX] < shape[kX]; ++at[kX]) {
          for (at[kC] = 0; at[kC] < shape[kC]; ++at[kC]) function(at);
        }
      }
    }
  }
}

}  // namespace voxmill
