#include "filters/separable.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "backends/extent.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill {
namespace {

// Far enough past the edges, taps meet the same samples as nearer ones. Adding their weights
// together bounds the cost of any window by the length of the line.
std::vector<double> fold_weights(std::vector<double> weights, std::int64_t length, Border mode) {
  std::int64_t period = 0;
  if (mode == Border::wrap) period = length;
  if (mode == Border::reflect) period = length > 1 ? 2 * length : 1;
  if (mode == Border::mirror) period = std::max<std::int64_t>(2 * length - 2, 1);
  const std::int64_t reach = period > 0                ? period / 2
                             : mode == Border::nearest ? length - 1
                                                       : length;
  const std::int64_t radius = std::ssize(weights) / 2;
  if (radius <= reach) return weights;
  // Folding less than a period would leave zeros between the taps.
  if (extent_of({radius, weights}).count < period) return weights;

  std::vector<double> folded(2 * reach + 1);
  folded[reach] = weights[radius];
  for (std::int64_t offset = 1; offset <= radius; ++offset) {
    std::int64_t near = period > 0 ? offset % period : std::min(offset, reach);
    if (near > reach) near -= period;
    folded[reach + near] += weights[radius + offset];
    folded[reach - near] += weights[radius - offset];
  }
  return folded;
}

// When the runtime splits a filter, it multiplies a constant border by every weight, and infinity
// times a padding zero is NaN. These passes leave it nothing to split.
Image axis_by_axis(Image image, pattern::Lines lines, double cval) {
  const pattern::Separable windows = lines.terms[0];
  for (const Axis axis : pattern::kLineOrder) {
    if (!windows[axis].active()) continue;
    lines.terms[0] = {};
    lines.terms[0][axis] = windows[axis];
    lines.outside = expr::sample_bits(lines.type, cval);
    image = graph::lines(image, lines);
    const Extent extent = extent_of(windows[axis]);
    const auto first = windows[axis].weights.begin() + extent.first;
    cval = std::accumulate(first, first + extent.count, 0.0,
                           [cval](double sum, double weight) { return sum + weight * cval; });
  }
  return image;
}

}  // namespace

std::vector<double> gaussian_weights(double sigma, int order, double step,
                                     std::optional<std::int64_t> cut) {
  const auto radius = cut.value_or(static_cast<std::int64_t>(std::floor(4 * sigma + 0.5)));
  if (sigma == 0 || (radius == 0 && order == 0)) return {};
  std::vector<double> weights(2 * radius + 1);
  for (std::int64_t k = 0; k <= radius; ++k) {
    const double u = static_cast<double>(k) / sigma;
    weights[radius - k] = weights[radius + k] = std::exp(-0.5 * u * u);
  }
  const double scale =
      std::accumulate(weights.begin(), weights.end(), 0.0) * std::pow(sigma * step, order);
  for (std::int64_t k = -radius; k <= radius; ++k) {
    // The derivative is the Gaussian times a Hermite polynomial.
    const double u = static_cast<double>(k) / sigma;
    double previous = 0;
    double hermite = 1;
    for (int n = 0; n < order; ++n) previous = std::exchange(hermite, u * hermite - n * previous);
    weights[radius + k] *= hermite / scale;
  }
  return weights;
}

Weights gaussian_weights(const std::array<double, kAxisCount>& sigma) {
  Weights weights;
  for (const Axis axis : pattern::kLineOrder) weights[axis] = gaussian_weights(sigma[axis], 0, 1);
  return weights;
}

std::vector<double> centred(std::vector<double> weights, std::int64_t before) {
  const std::int64_t after = std::ssize(weights) - 1 - before;
  // With this sign, adding the zeros' products to a constant border would change no bit.
  const double zero = std::copysign(0.0, weights.front());
  weights.insert(before < after ? weights.begin() : weights.end(), std::abs(after - before), zero);
  return weights;
}

Image correlate_separable(const Image& image, Weights weights, PixelType work, Border mode,
                          double cval) {
  pattern::Lines lines{pattern::Lines::Kind::correlate,
                       work,
                       {{}},
                       mode,
                       mode == Border::constant ? expr::sample_bits(work, cval) : 0};
  for (const Axis axis : pattern::kLineOrder) {
    if (weights[axis].empty() || sample_count(image.info().shape) == 0) continue;
    std::vector<double> taps =
        fold_weights(std::move(weights[axis]), image.info().shape[axis], mode);
    if (work == PixelType::float32) {
      for (double& tap : taps) tap = static_cast<float>(tap);
    }
    if (taps.size() == 1 && taps[0] == 1) continue;
    lines.terms[0][axis].radius = std::ssize(taps) / 2;
    lines.terms[0][axis].weights = std::move(taps);
  }
  const auto is_padded = [](const pattern::Window& window) {
    return extent_of(window).count <= 2 * window.radius;
  };
  if (mode == Border::constant && std::isinf(cval) &&
      std::ranges::any_of(lines.terms[0], is_padded)) {
    return axis_by_axis(image, std::move(lines), cval);
  }
  return graph::lines(image, std::move(lines));
}

}  // namespace voxmill
