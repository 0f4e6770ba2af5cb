#include <fmt/format.h>

#include <cmath>

#include "backends/extent.hpp"
#include "filters/array_argument.hpp"
#include "filters/features/coefficients.hpp"
#include "filters/features/factors.hpp"
#include "voxmill/graph/operators/correlation.hpp"

namespace voxmill {
namespace {

std::vector<Field> inputs() {
  return {input("image", "What to filter."),
          input("weights", "The kernel. One of fewer axes than the image lies along the last.")};
}

const Declaration kCorrelate("correlate", "Smoothing",
                             "Sums the voxels around each one, weighted by a kernel.\n"
                             "Weights of zero are left out, so they spread no NaN.",
                             &correlate, inputs(), with_common_options<CorrelateOptions>({}));

const Declaration kConvolve("convolve", "Smoothing",
                            "Convolves with a kernel: correlates with it reversed.", &convolve,
                            inputs(), with_common_options<CorrelateOptions>({}));

std::optional<Axes> axes_for(const Coefficients& weights, const Image& image) {
  if (!weights.axes.empty() && (weights.axes & image.axes()) == weights.axes) return weights.axes;
  Axes axes;
  for (const Axis axis : {kX, kY, kZ}) {
    if (axes.list().size() < weights.shape.size()) axes.set(axis, image.axes().has(axis));
  }
  return axes.empty() ? std::nullopt : std::optional(axes);
}

// The line pattern multiplies by such a zero, and so would spread a NaN.
bool has_inner_zero(const std::vector<double>& line) {
  const Extent extent = extent_of({std::ssize(line) / 2, line});
  return std::count(line.begin() + extent.first, line.begin() + extent.first + extent.count, 0) > 0;
}

Image weighted_sums(const Image& image, std::vector<double> weights, const Reach& reach,
                    PixelType work, Border mode, double cval) {
  std::optional<Weights> lines = factors_of(weights, reach.shape(), work);
  const bool is_finite = !is_float(image.dtype()) && std::isfinite(cval);
  if (lines && (is_finite || std::ranges::none_of(*lines, has_inner_zero))) {
    for (const Axis axis : pattern::kLineOrder)
      (*lines)[axis] = centred((*lines)[axis], reach.before[axis]);
    return correlate_separable(image, std::move(*lines), work, mode, cval);
  }
  if (work == PixelType::float32) {
    for (double& weight : weights) weight = static_cast<float>(weight);
  }
  auto box = std::make_shared<pattern::Correlation>();
  box->type = work;
  box->shape = reach.shape();
  box->before = reach.before;
  box->weights = std::move(weights);
  box->border = mode;
  box->outside = mode == Border::constant ? expr::sample_bits(work, cval) : 0;
  ImageInfo info = image.info();
  info.type = work;
  info.labels = false;
  return graph::operate(std::move(info), std::move(box), image, work);
}

Image filter(std::string_view step, const Image& image, const Coefficients& weights,
             const CorrelateOptions& options, bool reverses) {
  const Scope scope(step, image, options.axes ? options.axes : axes_for(weights, image));
  const Shape shape = ArrayArgument{scope, "weights", weights.shape}.shape(weights.values.size());
  for (const double weight : weights.values) {
    if (!std::isfinite(weight)) refuse(step, "a weight", fmt::to_string(weight), "finite");
  }
  Reach reach = scope.placed(shape, options.origin);
  std::vector<double> values = weights.values;
  if (reverses) {
    std::ranges::reverse(values);
    std::swap(reach.before, reach.after);
  }
  const Precision types(image.dtype(), options.dtype, true);
  return graph::map(
      weighted_sums(image, std::move(values), reach, types.work, options.mode, options.cval),
      [&](const expr::Value& sum) { return convert(sum, types.result); });
}

}  // namespace

Image correlate(const Image& image, const Coefficients& weights, const CorrelateOptions& options) {
  return filter(kCorrelate.name(), image, weights, options, false);
}

Image convolve(const Image& image, const Coefficients& weights, const CorrelateOptions& options) {
  return filter(kConvolve.name(), image, weights, options, true);
}

}  // namespace voxmill
