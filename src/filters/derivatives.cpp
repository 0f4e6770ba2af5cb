#include "filters/derivatives.hpp"

#include <cmath>

#include "filters/separable.hpp"
#include "voxmill/filters/slice.hpp"
#include "voxmill/graph/operators/join.hpp"

namespace voxmill {

using expr::Value;

std::vector<Image> Differences::gaussian(const Image& image, const AxisValues& sigma,
                                         int order) const {
  constexpr double kNarrowestSampled = 0.75;
  const Weights smooth = gaussian_weights(sigma);
  std::vector<Image> derivatives;
  for (const Axis axis : scope.axes()) {
    Weights weights = smooth;
    weights[axis] = sigma[axis] < kNarrowestSampled
                        ? narrow_weights(sigma[axis] * sigma[axis], order, step[axis])
                        : gaussian_weights(sigma[axis], order, step[axis]);
    derivatives.push_back(correlate_separable(image, std::move(weights), work, mode, cval));
  }
  return derivatives;
}

std::vector<Image> Differences::sobel(const Image& image, double gain) const {
  Weights smooth;
  for (const Axis axis : scope.axes()) smooth[axis] = {1, 2, 1};
  std::vector<Image> derivatives;
  for (const Axis axis : scope.axes()) {
    Weights weights = smooth;
    weights[axis] = {-gain / step[axis], 0, gain / step[axis]};
    derivatives.push_back(correlate_separable(image, std::move(weights), work, mode, cval));
  }
  return derivatives;
}

// Central differences, plus the multiple of those two orders higher that gives the variance.
std::vector<double> narrow_weights(double variance, int order, double step) {
  const double half = variance / 2;
  std::vector<double> weights;
  if (order == 0) {
    const double far = half * (half / 2 - 1.0 / 12);
    weights = {far, half - 4 * far, 1 - variance + 6 * far, half - 4 * far, far};
  } else if (order == 1) {
    const double far = (half - 1.0 / 6) / 2;
    weights = {-far, 2 * far - 0.5, 0, 0.5 - 2 * far, far};
  } else {
    const double far = half - 1.0 / 12;
    weights = {far, 1 - 4 * far, 6 * far - 2, 1 - 4 * far, far};
  }
  for (double& weight : weights) weight /= std::pow(step, order);
  return weights;
}

std::vector<Value> values_of(std::span<const Image> images) {
  std::vector<Value> values;
  for (const Image& image : images)
    values.push_back(expr::input(static_cast<int>(values.size()), image.dtype()));
  return values;
}

Value sum_of_squares(std::span<const Value> values) {
  Value sum = values[0] * values[0];
  for (const Value& value : values.subspan(1)) sum = fma(value, value, sum);
  return sum;
}

Image as_channels(const std::vector<Image>& inputs, std::vector<Value> values, PixelType type,
                  Border border) {
  for (Value& value : values) value = convert(value, type);
  ImageInfo info = inputs[0].info();
  info.type = type;
  info.labels = false;
  const std::int64_t channels = info.shape[kC];
  if (channels == 0) return graph::map(info, {}, expr::constant(type, 0));
  if (channels == 1) return graph::join(info, inputs, values, border);

  info.shape[kC] = 1;
  std::vector<Image> parts;
  for (int c = 0; c < channels; ++c) {
    std::vector<Image> own;
    own.reserve(inputs.size());
    for (const Image& input : inputs) own.push_back(select(input, {.c = c}));
    parts.push_back(graph::join(info, own, values, border));
  }
  info.shape[kC] = channels * std::ssize(values);
  return graph::concatenate(std::move(info), parts, kC);
}

}  // namespace voxmill
