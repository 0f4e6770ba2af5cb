// The samples that the window of a rank takes.
#pragma once

#include <cstdint>
#include <vector>

#include "voxmill/graph/patterns.hpp"

namespace voxmill {

/// A footprint within the smallest box that holds it.
struct Members {
  /// Members that follow one another along an axis. `start` counts from the box's corner.
  struct Run {
    Index start{};
    std::int64_t length = 0;
  };

  explicit Members(const pattern::Rank& rank);

  bool is_box() const { return count == sample_count(shape); }
  /// False outside the box.
  bool has(const Index& at) const;
  /// As a window moves one step along `axis`, each of these loses one sample and gains one.
  std::vector<Run> runs(Axis axis) const;
  /// The box that the windows of a `tile` of outputs cover.
  Shape cover(Shape tile) const;

  /// From a window's own sample to the box's corner.
  Index first{};
  Shape shape{};
  /// Over the box, in raster order.
  std::vector<std::uint8_t> mask;
  std::int64_t count = 0;
};

/// The outputs whose cover is sorted at once. A large tile sorts few samples twice, but has many
/// that lie in no given window. Its cover has at most `samples` unless the window nearly fills
/// that.
Shape sorted_tile(const Members& members, const Shape& output, std::int64_t samples);

constexpr std::int64_t dot(const Index& at, const Index& strides) {
  std::int64_t sum = 0;
  for (const Axis axis : kAllAxes) sum += at[axis] * strides[axis];
  return sum;
}

}  // namespace voxmill
