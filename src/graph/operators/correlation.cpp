#include "voxmill/graph/operators/correlation.hpp"

#include <algorithm>

#include "graph/traits.hpp"

namespace voxmill::pattern {

double Correlation::weight(const Index& place) const {
  std::int64_t number = 0;
  for (const Axis axis : kAllAxes) {
    if (place[axis] < 0 || place[axis] >= shape[axis]) return 0;
    number = number * shape[axis] + place[axis];
  }
  return weights[number];
}

Index Correlation::reach() const {
  Index reach{};
  for (const Axis axis : kAllAxes)
    reach[axis] = std::max(before[axis], shape[axis] - 1 - before[axis]);
  return reach;
}

std::string Correlation::describe() const { return "dense correlation " + describe_reach(reach()); }

Traits Correlation::traits() const {
  return {.reach = reach(),
          .wraps = border == Border::wrap,
          .operations = static_cast<double>(weights.size())};
}

bool Correlation::fits(const expr::Program& load, const Shape& domain,
                       std::span<const ImageInfo> tables, const ImageInfo& result) const {
  double places = 1;
  for (const Axis axis : kAllAxes) {
    if (before[axis] < 0 || before[axis] >= shape[axis]) return false;
    places *= static_cast<double>(shape[axis]);
  }
  return places == static_cast<double>(weights.size()) && shape[kC] == 1 && is_float(type) &&
         load.type() == type && load.outputs.size() == 1 && load.reach() == Index{} &&
         !load.uses(expr::Op::index) && result.type == type && result.shape == domain &&
         tables.empty();
}

}  // namespace voxmill::pattern
