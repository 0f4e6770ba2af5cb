#include "voxmill/graph/patterns.hpp"

#include <algorithm>
#include <limits>

namespace voxmill::pattern {

Index Lines::reach() const {
  Index reach{};
  for (const Separable& term : terms) {
    for (const Axis axis : kLineOrder) reach[axis] = std::max(reach[axis], term[axis].radius);
  }
  return reach;
}

std::int64_t neutral(Fold::Kind kind) {
  using Limits = std::numeric_limits<std::int64_t>;
  if (kind == Fold::Kind::sum) return 0;
  return kind == Fold::Kind::min ? Limits::max() : Limits::min();
}

}  // namespace voxmill::pattern
