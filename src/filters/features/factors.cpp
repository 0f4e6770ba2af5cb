#include "filters/features/factors.hpp"

#include <algorithm>
#include <cmath>

#include "voxmill/core/buffer.hpp"
#include "voxmill/graph/patterns.hpp"

namespace voxmill {

std::optional<Weights> factors_of(std::span<const double> weights, const Shape& shape,
                                  PixelType work) {
  // Ratios to the least weight are whole in most kernels of whole numbers, so their sums stay
  // exact.
  const auto size = [](double weight) { return weight == 0 ? HUGE_VAL : std::abs(weight); };
  const std::int64_t least = std::ranges::min_element(weights, {}, size) - weights.begin();
  if (weights[least] == 0) return std::nullopt;

  const Index strides = dense_strides(shape);
  const auto position = [&](std::int64_t k, Axis axis) { return k / strides[axis] % shape[axis]; };
  Weights lines;
  double scale = weights[least];
  Axis first = kX;
  for (const Axis axis : {kT, kZ, kY, kX}) {
    const std::int64_t start = least - position(least, axis) * strides[axis];
    double largest = 0;
    for (std::int64_t i = 0; i < shape[axis]; ++i) {
      lines[axis].push_back(weights[start + i * strides[axis]] / weights[least]);
      largest = std::max(largest, std::abs(lines[axis].back()));
    }
    const double power = std::ldexp(1, std::ilogb(largest));
    for (double& weight : lines[axis]) weight /= power;
    scale *= power;
    if (shape[axis] > 1) first = axis;
  }
  for (double& weight : lines[first]) weight *= scale;

  const double tolerance = work == PixelType::float32 ? 0x1p-21 : 0x1p-48;
  for (std::int64_t k = 0; k < std::ssize(weights); ++k) {
    double product = 1;
    for (const Axis axis : pattern::kLineOrder) product *= lines[axis][position(k, axis)];
    if (!(std::abs(product - weights[k]) <= tolerance * std::abs(weights[k]))) return std::nullopt;
  }
  return lines;
}

}  // namespace voxmill
