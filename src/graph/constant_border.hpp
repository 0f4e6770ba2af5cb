// The stencil pattern has no constant border; its expression spells one out.
#pragma once

#include <optional>
#include <vector>

#include "voxmill/expr/value.hpp"

namespace voxmill::graph {

class ConstantBorder {
 public:
  explicit ConstantBorder(const Shape& shape) {
    for (const std::int64_t length : shape)
      ends_.push_back(expr::parameter(PixelType::int64, length));
  }

  /// `sample`, which was read at `offset`, if that lies in the image; else `outside`.
  expr::Value operator()(const expr::Value& sample, const expr::Offset& offset,
                         const expr::Value& outside) const {
    std::optional<expr::Value> inside;
    for (const Axis axis : kAllAxes) {
      if (offset[axis] == 0) continue;
      const expr::Value position = expr::index(axis) + offset[axis];
      const expr::Value within = offset[axis] < 0 ? position >= 0 : position < ends_[axis];
      inside = inside ? *inside & within : within;
    }
    return inside ? expr::select(*inside, sample, outside) : sample;
  }

 private:
  std::vector<expr::Value> ends_;
};

}  // namespace voxmill::graph
