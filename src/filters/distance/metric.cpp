#include "filters/distance/metric.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "voxmill/graph/operators/nearest.hpp"

namespace voxmill::nearest {
namespace {

/// `Parabolas` needs room for three times the cost of the diagonal.
constexpr double kLargestCost = 0x1p61;
constexpr std::int64_t kLargestDenominator = 256;
/// Rounded weights are good to one over the square of this.
constexpr double kFewestParts = 1024;
/// Of the angle between two axes. Scanners round their directions and positions, and this changes
/// no distance by more than a thousandth.
constexpr double kLargestCosine = 1e-3;

/// Into how many parts 1 must be cut for `ratio` to be a whole number of them; 0 if too many.
std::int64_t denominator(double ratio, double tolerance) {
  for (std::int64_t parts = 1; parts <= kLargestDenominator; ++parts) {
    const double whole = ratio * static_cast<double>(parts);
    if (std::abs(whole - std::round(whole)) <= tolerance * whole) return parts;
  }
  return 0;
}

}  // namespace

Metric::Metric(std::string_view step, const Shape& shape, const Steps& steps, double tolerance) {
  double finest = HUGE_VAL;
  for (const Axis axis : pattern::kLineOrder) {
    if (steps[axis] == 0 || shape[axis] <= 1 || sample_count(shape) == 0) continue;
    axes.push_back(axis);
    finest = std::min(finest, steps[axis]);
  }
  if (axes.empty()) return;
  // A row alone is measured in steps, whatever its length.
  if (axes == std::vector{kX}) {
    weights[kX] = 1;
    unit = finest;
    most = std::numeric_limits<std::int64_t>::max();
    return;
  }

  double squared_diagonal = 0;
  std::int64_t common = 1;
  for (const Axis axis : axes) {
    const double ratio = steps[axis] / finest;
    const double side = ratio * static_cast<double>(shape[axis] + pattern::Parabolas::kMargin);
    squared_diagonal += side * side;
    common = std::lcm(common, denominator(ratio, tolerance));
  }
  const double most_parts = std::sqrt(kLargestCost / squared_diagonal);
  const bool is_simple = common > 0 && static_cast<double>(common) <= most_parts;
  if (!is_simple && !(most_parts >= kFewestParts)) {
    refuse(step, "the image's diagonal",
           fmt::format("{:.3g} times its finest spacing", std::sqrt(squared_diagonal)),
           fmt::format("at most {:.3g} times that, or {:.3g} if spacings are multiples of it",
                       std::sqrt(kLargestCost) / kFewestParts, std::sqrt(kLargestCost)));
  }
  const double parts =
      is_simple ? static_cast<double>(common) : std::ldexp(1, std::ilogb(most_parts));
  unit = finest / parts;
  for (const Axis axis : axes) {
    const double length = steps[axis] / finest * parts;
    weights[axis] = is_simple ? std::llround(length) * std::llround(length)
                              : static_cast<std::int64_t>(length * length);
    most += weights[axis] * (shape[axis] - 1) * (shape[axis] - 1);
  }
}

void Metric::limit_to(double squared) {
  const double cost = squared / unit / unit;
  if (cost < static_cast<double>(most)) most = static_cast<std::int64_t>(cost);
}

Steps given_steps(const Scope& scope, const PerAxis<double>& spacing) {
  for (const double step : spacing.values) {
    if (!(step > 0) || std::isinf(step))
      refuse(scope.step(), "spacing", fmt::to_string(step), "finite and above 0");
  }
  return scope.by_axis("spacing", spacing);
}

void require_right_angles(const Scope& scope, const ImageInfo& info, std::string_view remedy) {
  const Geometry& geometry = info.geometry;
  for (const Axis a : scope.axes()) {
    for (const Axis b : scope.axes()) {
      if (a == kT || b <= a || info.shape[a] == 1 || info.shape[b] == 1) continue;
      double cosine = 0;
      for (const auto& row : std::span(geometry.affine).first(3))
        cosine += row[column_of(a)] / geometry.spacing(a) * row[column_of(b)] / geometry.spacing(b);
      if (std::abs(cosine) <= kLargestCosine) continue;
      refuse(scope.step(),
             fmt::format("the angle between {} and {}", kAxisLetters[a], kAxisLetters[b]),
             fmt::format("{:.5g} degrees", std::acos(cosine) * 180 / std::numbers::pi),
             fmt::format("90; resample the sheared image, or {}", remedy));
    }
  }
}

}  // namespace voxmill::nearest
