// Sums of second derivatives, and the difference that stands in for one.
#include <fmt/format.h>

#include <numeric>

#include "filters/derivatives.hpp"
#include "filters/separable.hpp"
#include "voxmill/filters/features.hpp"

namespace voxmill {
namespace {

using expr::Value;

const Declaration kLaplace("laplace", kDerivativesTopic,
                           "Sums the second differences along each axis.", &laplace,
                           {input("image", "What to differentiate.")},
                           with_common_options<LaplaceOptions>({}));

const Declaration kLaplacianOfGaussian(
    "laplacian_of_gaussian", kDerivativesTopic,
    "Sums the second derivatives of a Gaussian: negative inside a bright blob.",
    &laplacian_of_gaussian, {input("image", "What to differentiate.")},
    with_common_options<SecondDerivativeOptions>(
        {option("sigma", &SecondDerivativeOptions::sigma, "The standard deviation.").at_least(0)}));

const Declaration kDifferenceOfGaussians(
    "difference_of_gaussians", kDerivativesTopic,
    "Keeps what lies between two scales: a narrow Gaussian less a wide one.",
    &difference_of_gaussians, {input("image", "What to filter.")},
    with_common_options<DifferenceOfGaussiansOptions>(
        {option("low_sigma", &DifferenceOfGaussiansOptions::low_sigma,
                "The standard deviation of the narrow one.")
             .required()
             .at_least(0),
         option("high_sigma", &DifferenceOfGaussiansOptions::high_sigma,
                "That of the wide one; if not given, 1.6 times low_sigma.")
             .at_least(0)}));

}  // namespace

Image laplace(const Image& image, const LaplaceOptions& options) {
  const Scope scope(kLaplace.name(), image, options.axes);
  const auto step = scope.steps(options.units, Units::physical);
  const Precision types(image.dtype(), options.dtype, true);
  return graph::stencil(
      image, types.work, options.mode, options.cval, [&](const graph::Neighbours& at) {
        std::optional<Value> sum;
        for (const Axis axis : scope.axes()) {
          const Value second = fma(at({}), -2, at(along(axis, -1)) + at(along(axis, 1)));
          const Value scale = expr::parameter(types.work, 1 / (step[axis] * step[axis]));
          sum = sum ? fma(second, scale, *sum) : second * scale;
        }
        return convert(sum.value(), types.result);
      });
}

Image laplacian_of_gaussian(const Image& image, const SecondDerivativeOptions& options) {
  kLaplacianOfGaussian.check(options);
  const Scope scope(kLaplacianOfGaussian.name(), image, options.axes);
  const auto sigma = scope.sigmas("sigma", options.sigma);
  const Precision types(image.dtype(), options.dtype, true);
  const Differences differences{scope, scope.steps(options.units, units_of(options.sigma)),
                                types.work, options.mode, options.cval};
  const std::vector<Image> seconds = differences.gaussian(image, sigma, 2);
  const std::vector<Value> terms = values_of(seconds);
  const Value sum = std::accumulate(terms.begin() + 1, terms.end(), terms[0]);
  return graph::map(seconds[0].info(), seconds, convert(sum, types.result));
}

Image difference_of_gaussians(const Image& image, const DifferenceOfGaussiansOptions& options) {
  kDifferenceOfGaussians.check(options);
  const Scope scope(kDifferenceOfGaussians.name(), image, options.axes);
  const auto low = scope.voxels("low_sigma", options.low_sigma, kLongestRadius / 8.0);
  auto high = scope.sigmas("high_sigma", options.high_sigma.value_or(0));
  for (const Axis axis : scope.axes()) {
    if (!options.high_sigma) high[axis] = 1.6 * low[axis];
    if (high[axis] < low[axis]) {
      refuse(scope.step(), "high_sigma",
             fmt::format("{:.3g} voxels along {}", high[axis], kAxisLetters[axis]),
             fmt::format("at least low_sigma, {:.3g}", low[axis]));
    }
  }
  const Precision types(image.dtype(), options.dtype, true);
  const std::vector<Image> both{
      correlate_separable(image, gaussian_weights(low), types.work, options.mode, options.cval),
      correlate_separable(image, gaussian_weights(high), types.work, options.mode, options.cval)};
  const std::vector<Value> terms = values_of(both);
  return graph::map(both[0].info(), both, convert(terms[0] - terms[1], types.result));
}

}  // namespace voxmill
