#include "voxmill/graph/operators/likeness.hpp"

#include <cmath>

#include "graph/traits.hpp"

namespace voxmill::pattern {

double Likeness::start_at(PixelType type, std::int64_t z, std::int64_t y, std::int64_t x) const {
  const auto in = [&]<class T>(T value) -> double {
    for (const auto& [offset, cost] : {std::pair(z, costs[0]), {x, costs[2]}, {y, costs[1]}})
      value = std::fma(static_cast<T>(-offset * offset), static_cast<T>(cost), value);
    return value;
  };
  return type == PixelType::float32 ? in(static_cast<float>(start)) : in(start);
}

Index Likeness::reach() const {
  Index reach = search;
  for (const Axis axis : kAllAxes) reach[axis] += patch[axis];
  return reach;
}

std::int64_t Likeness::neighbours() const {
  return (2 * search[kZ] + 1) * (2 * search[kY] + 1) * (2 * search[kX] + 1);
}

std::string Likeness::describe() const {
  return "likeness " + describe_reach(search) +
         (patch == Index{} ? "" : ", patches of " + describe_reach(patch));
}

Traits Likeness::traits() const {
  return {.reach = reach(),
          .wraps = border == Border::wrap,
          .whole = channels > 1 ? Axes{kC} : Axes{},
          .operations = static_cast<double>(neighbours() * (12 + 16 * patch[kX]))};
}

bool Likeness::fits(const expr::Program& load, const Shape& domain,
                    std::span<const ImageInfo> tables, const ImageInfo& result) const {
  for (const Axis axis : kAllAxes) {
    const bool is_spatial = kSpatialAxes.has(axis);
    if (search[axis] < 0 || search[axis] > (is_spatial ? kLongestSearch : 0) || patch[axis] < 0 ||
        patch[axis] > (is_spatial ? kLongestPatch : 0))
      return false;
  }
  return neighbours() <= kMostNeighbours && channels <= kMostChannels &&
         (channels == 1 || (channels > 1 && channels == domain[kC])) && is_float(result.type) &&
         load.outputs.size() == 1 && load.type() == result.type && load.reach() == Index{} &&
         !load.uses(expr::Op::index) && domain == result.shape && tables.empty();
}

}  // namespace voxmill::pattern
