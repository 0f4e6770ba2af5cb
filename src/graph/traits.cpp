#include "graph/traits.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace voxmill::pattern {

Traits traits_of(const Pattern& pattern, const expr::Program& load) {
  if (const Operator* given = operator_of(pattern)) return given->traits();
  Traits traits{.hooks = Traits::Hooks::load};
  if (const auto* stencil = std::get_if<Stencil>(&pattern)) {
    traits.reach = load.reach();
    for (std::int64_t& radius : traits.reach) radius *= stencil->steps;
    traits.operations = static_cast<double>(load.code.size()) * (stencil->steps - 1);
    traits.wraps = stencil->border == Border::wrap;
  } else if (const auto* lines = std::get_if<Lines>(&pattern)) {
    traits = {.reach = lines->reach(), .wraps = lines->border == Border::wrap};
    const bool is_direct = lines->kind == Lines::Kind::correlate;
    for (const std::int64_t radius : traits.reach)
      traits.operations +=
          is_direct ? 2.0 * static_cast<double>(radius * std::ssize(lines->terms)) : 3;
  } else if (const auto* rank = std::get_if<Rank>(&pattern)) {
    traits = {.reach = rank->radius, .wraps = rank->border == Border::wrap};
    double window = 1;
    for (const std::int64_t radius : rank->radius) window *= 2.0 * static_cast<double>(radius) + 1;
    // Networks grow with the window, until sorting each tile costs less.
    const double bytes = window * size_of(rank->type);
    traits.operations = std::min(bytes * (window <= 27 ? 0.5 : 5), 2500 + bytes / 50);
    if (window > 2000) traits.scratch = 8;  // A GPU's tiles, where they overflow local memory.
  } else if (std::holds_alternative<Histogram>(pattern)) {
    traits.operations = 20;
  }
  return traits;
}

std::string describe_reach(const Index& reach) {
  std::vector<std::string> parts;
  for (const Axis axis : kAllAxes) {
    if (reach[axis] > 0) parts.push_back(fmt::format("{}={}", kAxisLetters[axis], reach[axis]));
  }
  return parts.empty() ? "radius 0" : fmt::format("radius {}", fmt::join(parts, " "));
}

}  // namespace voxmill::pattern
