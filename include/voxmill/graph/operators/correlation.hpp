#pragma once

#include <vector>

#include "voxmill/core/border.hpp"
#include "voxmill/graph/operator.hpp"

namespace voxmill::pattern {

/// Local. The weighted sum of a box around each sample: s = 0, then s = fma(w, v, s) for each
/// weight that is not zero. They are taken with y changing fastest, then x, z and t.
struct Correlation final : Operator {
  /// float32 or float64.
  PixelType type = PixelType::float32;
  /// 1 along c.
  Shape shape = kOneSample;
  /// How many places of the box come before the sample's own, which it holds.
  Index before{};
  /// In raster order; numbers that `type` holds exactly.
  std::vector<double> weights;
  Border border = Border::nearest;
  /// The bits of the sample of `type` that a constant border holds.
  std::uint64_t outside = 0;

  /// The weight at a place in the box; zero anywhere else.
  double weight(const Index& place) const;
  Index reach() const;

  std::string describe() const override;
  Traits traits() const override;
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;
};

}  // namespace voxmill::pattern
