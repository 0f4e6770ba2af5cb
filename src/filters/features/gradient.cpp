// First derivatives.
#include <fmt/format.h>

#include "filters/derivatives.hpp"
#include "graph/constant_border.hpp"
#include "voxmill/filters/features.hpp"

namespace voxmill {
namespace {

using expr::Value;

std::vector<Field> gradient_options() {
  return with_common_options<GradientOptions>(
      {option("sigma", &GradientOptions::sigma,
              "Differentiates a Gaussian of this standard deviation; if not given, takes central "
              "differences.")
           .at_least(0)});
}

const Declaration kGradient("gradient", kDerivativesTopic,
                            "Gives the derivative along each axis, as channels in the order zyx.",
                            &gradient, {input("image", "What to differentiate.")},
                            gradient_options());

const Declaration kGradientMagnitude("gradient_magnitude", kDerivativesTopic,
                                     "Gives the length of the gradient.", &gradient_magnitude,
                                     {input("image", "What to differentiate.")},
                                     gradient_options());

const Declaration kSobel(
    "sobel", kDerivativesTopic,
    "Gives the strength of edges, or with axis the difference along it.\n"
    "The weights are SciPy's, over the spacing: -1, 0, 1 along one axis and 1, 2, 1 along the "
    "others.",
    &sobel, {input("image", "What to differentiate.")},
    with_common_options<SobelOptions>({option(
        "axis", &SobelOptions::axis, "One axis; if not given, the length over all is taken.")}));

struct Slopes {
  Slopes(std::string_view step, const Image& image, const GradientOptions& options)
      : scope(step, image, options.axes),
        types(image.dtype(), options.dtype, true),
        steps(scope.steps(options.units,
                          options.sigma ? units_of(*options.sigma) : Units::physical)) {
    const auto sigma = scope.sigmas("sigma", options.sigma.value_or(0));
    if (sigma == AxisValues{}) return;
    smooth =
        Differences{scope, steps, types.work, options.mode, options.cval}.gaussian(image, sigma, 1);
  }

  std::vector<Value> central(const graph::Neighbours& at) const {
    std::vector<Value> slopes;
    for (const Axis axis : scope.axes()) {
      slopes.push_back((at(along(axis, 1)) - at(along(axis, -1))) *
                       expr::parameter(types.work, 0.5 / steps[axis]));
    }
    return slopes;
  }

  Scope scope;
  Precision types;
  AxisValues steps;
  /// None without a sigma.
  std::vector<Image> smooth;
};

Image length_of(const std::vector<Image>& components, PixelType type) {
  return graph::map(components[0].info(), components,
                    convert(sqrt(sum_of_squares(values_of(components))), type));
}

}  // namespace

Image gradient(const Image& image, const GradientOptions& options) {
  kGradient.check(options);
  const Slopes slopes(kGradient.name(), image, options);
  const auto [result, work] = slopes.types;
  if (!slopes.smooth.empty()) return as_channels(slopes.smooth, values_of(slopes.smooth), result);

  const bool is_constant = options.mode == Border::constant;
  const Value outside = expr::parameter(work, options.cval);
  const graph::ConstantBorder bordered(image.info().shape);
  const auto at = [&](const expr::Offset& offset) {
    const Value sample = convert(expr::input(0, image.dtype(), offset), outside.type());
    return is_constant ? bordered(sample, offset, outside) : sample;
  };
  return as_channels({image}, slopes.central(at), result,
                     is_constant ? Border::nearest : options.mode);
}

Image gradient_magnitude(const Image& image, const GradientMagnitudeOptions& options) {
  kGradientMagnitude.check(options);
  const Slopes slopes(kGradientMagnitude.name(), image, options);
  if (!slopes.smooth.empty()) return length_of(slopes.smooth, slopes.types.result);
  return graph::stencil(
      image, slopes.types.work, options.mode, options.cval, [&](const graph::Neighbours& at) {
        return convert(sqrt(sum_of_squares(slopes.central(at))), slopes.types.result);
      });
}

Image sobel(const Image& image, const SobelOptions& options) {
  const Scope scope(kSobel.name(), image, options.axes);
  const Precision types(image.dtype(), options.dtype, true);
  const Differences differences{scope, scope.steps(options.units, Units::physical), types.work,
                                options.mode, options.cval};
  const std::vector<Image> slopes = differences.sobel(image, 1);
  if (!options.axis) return length_of(slopes, types.result);
  for (std::size_t k = 0; k < slopes.size(); ++k) {
    if (*options.axis != Axes{scope.axes()[k]}) continue;
    return graph::map(slopes[k], [&](const Value& slope) { return convert(slope, types.result); });
  }
  refuse(kSobel.name(), "axis", fmt::format("\"{}\"", options.axis->letters()),
         fmt::format("one letter of \"{}\"", scope.letters()));
}

}  // namespace voxmill
