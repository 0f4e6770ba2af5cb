#pragma once

#include "voxmill/graph/operator.hpp"

namespace voxmill::pattern {

/// Local, for float32 or float64. The load program is a stencil, with the border `nearest`. Its
/// values are added to 0, in order, in blocks of `kBlock` along z or y that count from the image's
/// start. So a fold can reduce a stencil without a trip through memory in between.
struct StencilSums final : Operator {
  static constexpr std::int64_t kBlock = 16;

  Axis axis = kY;
  /// The domain's shape, and the load program's reach.
  Shape shape{};
  Index reach{};

  Shape result_shape() const;

  std::string describe() const override;
  Traits traits() const override;
  std::optional<Box> domain_for(const Box& box) const override;
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;
};

}  // namespace voxmill::pattern
