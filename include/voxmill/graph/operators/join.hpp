// Operators that make one image of several.
#pragma once

#include <vector>

#include "voxmill/core/border.hpp"
#include "voxmill/expr/value.hpp"
#include "voxmill/graph/operator.hpp"

namespace voxmill::pattern {

/// Local. Output k of the load program, over a domain of one channel, is channel k of the result.
struct Join final : Operator {
  /// The program's; it may read at offsets.
  Index reach{};
  /// Never `constant`, as for `Stencil`.
  Border border = Border::nearest;

  std::string describe() const override;
  Traits traits() const override;
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;
};

/// Local. The tables one after another along `axis`. The load program is not used.
struct Concatenate final : Operator {
  Axis axis = kZ;
  /// Where each table ends in the result.
  std::vector<std::int64_t> ends;

  std::string describe() const override;
  Traits traits() const override;
  /// Empty for a table that lies outside `box`.
  std::optional<Box> table_for(const Box& box, std::size_t k) const override;
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;
};

}  // namespace voxmill::pattern

namespace voxmill::graph {

/// An image on the grid of `info`, which has one channel, whose channel k is `values[k]`. They have
/// one type; inputs are as in `map`.
Image join(ImageInfo info, const std::vector<Image>& inputs, std::span<const expr::Value> values,
           Border border = Border::nearest);

/// `info` describes the result. The parts have its type, and its shape but along `axis`.
Image concatenate(ImageInfo info, const std::vector<Image>& parts, Axis axis);

}  // namespace voxmill::graph
