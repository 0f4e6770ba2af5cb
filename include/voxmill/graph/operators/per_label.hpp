// Per-label reductions: exact totals over the samples of each label.
#pragma once

#include <vector>

#include "voxmill/graph/operator.hpp"

namespace voxmill::pattern {

/// Local. The load program gives a label, and then a value if `has_values`. Samples whose label has
/// no bit set are left out.
///
/// The node has the domain's shape, but no samples. A box of it gives *rows* of totals, as many as
/// it takes, so nothing can read it but `runtime::list_rows`. The totals are integers, and so the
/// rows of any boxes merge to the same bits. `backends/label_rows.inc` defines a row.
struct PerLabel : Operator {
  /// Frames and channels that the rows can tell apart.
  static constexpr std::int64_t kMostFrames = std::int64_t{1} << 31;
  static constexpr std::int64_t kMostChannels = std::int64_t{1} << 24;

  static constexpr std::size_t kMostExits = 13;

  /// Of the domain.
  Shape shape = kOneSample;
  /// Those of t, z and c along which each position is a frame, with labels of its own. Where c is
  /// not among them, each label has rows for each channel.
  Axes frames;
  PixelType label_type = PixelType::int32;
  PixelType value_type = PixelType::uint8;

  /// What is totalled beside the count: the positions along these axes, their products in pairs,
  /// which takes spatial axes only, and the least and the greatest position.
  Axes positions;
  Axes products;
  Axes bounds;
  /// For each of these steps to a neighbour in space, the samples are counted from which it leads
  /// to other bits or out of the image. With any, the one table is the labels again, of this shape.
  std::vector<expr::Offset> exits;
  Shape table_shape = kOneSample;
  /// Of the values.
  bool sum = false;
  bool squares = false;
  bool extremes = false;

  bool has_values() const { return sum || squares || extremes; }
  /// What a step along each axis adds to the number of the frame.
  Index frame_strides() const;
  std::int64_t frame_count() const;

  std::string describe() const override;
  Traits traits() const override;
  std::optional<Box> table_for(const Box& box, std::size_t k) const override;
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;
};

}  // namespace voxmill::pattern
