// Union-find: the connected components of each frame, and something about each.
#pragma once

#include <vector>

#include "voxmill/graph/operators/global.hpp"

namespace voxmill::pattern {

/// Each loaded value holds a *key*. Samples whose key is not zero are *members*, and neighbouring
/// members with equal keys are connected. Components are ordered by their first samples.
struct Components final : Global {
  /// What the members of a component get. All but `number` give bool.
  enum class Answer : std::uint8_t {
    /// Its place in the frame's order, from 1. One that the result's type cannot hold is an error.
    number,
    /// Whether a member is marked, or none is. The mark is the value's lowest bit, the key the
    /// rest.
    marked,
    unmarked,
    /// Whether it has at least `least` members.
    large,
    /// Whether it is the first of those with the most members.
    largest
  };

  /// Of the load program. A mask, whose keys are 0 and 1, is bool or with marks uint8. Other keys
  /// are uint32 or uint64.
  PixelType type = PixelType::boolean;
  /// 1 along c.
  Shape frame = kOneSample;
  /// Those that come earlier in raster order, at most one step away along each axis.
  std::vector<expr::Offset> neighbours;
  Answer answer = Answer::number;
  std::int64_t least = 0;
  /// What the samples that are no members get.
  bool outside = false;

  bool has_keys() const { return size_of(type) > 1; }
  bool has_marks() const { return answer == Answer::marked || answer == Answer::unmarked; }
  /// Whether `offset` leads to a neighbour, earlier or later.
  bool joins(const expr::Offset& offset) const;
  /// Refuses a count of components that `result` cannot hold.
  static void check_count(std::int64_t count, PixelType result);

  std::string describe() const override;
  Traits traits() const override;
  Shape frame_shape() const override { return frame; }
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;
};

constexpr std::array<std::string_view, 5> names_of(Components::Answer /*tag*/) {
  return {"number", "marked", "unmarked", "large", "largest"};
}

}  // namespace voxmill::pattern
