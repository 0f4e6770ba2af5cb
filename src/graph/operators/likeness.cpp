#include "voxmill/graph/operators/likeness.hpp"

#include <cmath>

#include "graph/traits.hpp"

namespace voxmill::pattern {

std::vector<Likeness::Neighbour> Likeness::neighbours(PixelType type) const {
  const auto plus_cost = [&](double sum, std::int64_t offset, Axis axis) -> double {
    const auto square = static_cast<double>(offset * offset);
    const double cost = costs[axis - kZ];
    if (type == PixelType::float64) return std::fma(square, cost, sum);
    return std::fma(static_cast<float>(square), static_cast<float>(cost), static_cast<float>(sum));
  };
  std::vector<Neighbour> all;
  std::size_t place = 0;
  for (auto z = static_cast<std::int16_t>(-search[kZ]); z <= search[kZ]; ++z) {
    for (auto x = static_cast<std::int16_t>(-search[kX]); x <= search[kX]; ++x) {
      for (auto y = static_cast<std::int16_t>(-search[kY]); y <= search[kY]; ++y) {
        if (footprint.empty() || footprint[place++] != 0)
          all.push_back({z, y, x, plus_cost(plus_cost(plus_cost(start, z, kZ), x, kX), y, kY)});
      }
    }
  }
  return all;
}

Index Likeness::reach() const {
  Index reach = search;
  for (const Axis axis : kAllAxes) reach[axis] += patch[axis];
  return reach;
}

std::int64_t Likeness::places() const {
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
          .operations = static_cast<double>(places() * (12 + 16 * patch[kX]))};
}

bool Likeness::fits(const expr::Program& load, const Shape& domain,
                    std::span<const ImageInfo> tables, const ImageInfo& result) const {
  for (const Axis axis : kAllAxes) {
    const bool is_spatial = kSpatialAxes.has(axis);
    if (search[axis] < 0 || search[axis] > (is_spatial ? kLongestSearch : 0) || patch[axis] < 0 ||
        patch[axis] > (is_spatial ? kLongestPatch : 0))
      return false;
  }
  return places() <= kMostPlaces && channels <= kMostChannels &&
         (footprint.empty() || std::ssize(footprint) == places()) &&
         (channels == 1 || (channels > 1 && channels == domain[kC])) && is_float(result.type) &&
         load.outputs.size() == 1 && load.type() == result.type && load.reach() == Index{} &&
         !load.uses(expr::Op::index) && domain == result.shape && tables.empty();
}

}  // namespace voxmill::pattern
