// Grey reconstruction by dilation, on order keys.
#pragma once

#include "voxmill/graph/operators/global.hpp"

namespace voxmill::pattern {

/// The load program gives a *seed* and a *limit*. A path of neighbours carries the least of its
/// first seed and all its limits, and each sample gets the most that any path carries to it.
struct Reconstruction final : Iterative {
  /// Of both values and of the result; unsigned.
  PixelType type = PixelType::uint8;
  /// 1 along c.
  Shape frame = kOneSample;
  /// Along how many axes at once a neighbour may lie.
  int connectivity = 1;

  std::string describe() const override;
  Traits traits() const override;
  Shape frame_shape() const override { return frame; }
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;
};

}  // namespace voxmill::pattern
