// Thinning: takes members from each frame until only its centre lines are left.
#pragma once

#include "voxmill/graph/operators/global.hpp"

namespace voxmill::pattern {

/// There are two stages. Each repeats a *cycle* of *steps* until nothing changes, and a step takes
/// at once all the members that it finds spare among their 26 neighbours (backends/thinning.inc).
/// What lies outside the frame is no member. The result is bool.
struct Thinning final : Iterative {
  enum Stage : std::uint8_t {
    /// A step for each side, in the order -z, +z, -y, +y, -x, +x. Only members that were open on
    /// that side when the cycle began may go, so a cycle takes one layer whichever way it slopes.
    kPeel,
    /// A step for each combination of odd and even positions, in the order of the Gray code of the
    /// bits zyx. It takes every simple member that is not the end of a line.
    kFinish
  };

  /// The neighbour at (z, y, x) has the number 13 + 9 z + 3 y + x.
  static constexpr int kNeighbours = 27;
  static constexpr int kCentre = 13;

  /// Whether the load program gives uint32 and not bool. Then bit `kCentre` is set for a member,
  /// and the bit of each neighbour that it must take for background.
  bool has_strangers = false;
  /// 1 along t and c.
  Shape frame = kOneSample;

  PixelType type() const { return has_strangers ? PixelType::uint32 : PixelType::boolean; }
  /// A flat frame has no steps or positions along z.
  bool is_flat() const { return frame[kZ] == 1; }
  int steps(Stage stage) const { return is_flat() ? 4 : stage == kPeel ? 6 : 8; }

  std::string describe() const override;
  Traits traits() const override;
  Shape frame_shape() const override { return frame; }
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;
};

}  // namespace voxmill::pattern
