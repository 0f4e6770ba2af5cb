#include <cmath>

#include "filters/derivatives.hpp"
#include "filters/features/eigenvalues.hpp"
#include "filters/separable.hpp"
#include "voxmill/filters/features.hpp"

namespace voxmill {
namespace {

using Options = StructureTensorOptions;

const Declaration kStructureTensor(
    "structure_tensor", kDerivativesTopic,
    "Smooths the products of the first derivatives, which show the direction of texture.\n"
    "The channels are the upper triangle row by row: yy, yx, xx, or zz, zy, zx, yy, yx, xx.",
    &structure_tensor, {input("image", "What to analyse.")},
    with_common_options<Options>(
        {option("sigma", &Options::sigma,
                "The standard deviation that the products are smoothed by.")
             .at_least(0),
         option("gradient_sigma", &Options::gradient_sigma,
                "Differentiates a Gaussian of this standard deviation; if not given, takes Sobel's "
                "differences.")
             .at_least(0),
         option("eigenvalues", &Options::eigenvalues,
                "Gives the eigenvalues instead, greatest first.")}));

std::vector<Image> slopes_of(const Image& image, const Scope& scope, PixelType work,
                             const Options& options) {
  const Units units =
      std::max(units_of(options.sigma), units_of(options.gradient_sigma.value_or(0)));
  const Differences differences{scope, scope.steps(options.units, units), work, options.mode,
                                options.cval};
  if (!options.gradient_sigma)
    return differences.sobel(image, 2 / std::pow(4, scope.axes().size()));
  return differences.gaussian(image, scope.sigmas("gradient_sigma", *options.gradient_sigma), 1);
}

}  // namespace

Image structure_tensor(const Image& image, const StructureTensorOptions& options) {
  kStructureTensor.check(options);
  const Scope scope(kStructureTensor.name(), image, options.axes);
  check_matrix_axes(scope, 1);
  const Weights window = gaussian_weights(scope.sigmas("sigma", options.sigma));

  const Precision types(image.dtype(), options.dtype, true);
  const std::vector<Image> slopes = slopes_of(image, scope, types.work, options);
  const std::vector<expr::Value> slope = values_of(slopes);
  std::vector<Image> triangle;
  for (std::size_t row = 0; row < slopes.size(); ++row) {
    for (std::size_t column = row; column < slopes.size(); ++column) {
      const Image product = graph::map(slopes[0].info(), slopes, slope[row] * slope[column]);
      // A constant border has no slope.
      triangle.push_back(correlate_separable(product, window, types.work, options.mode, 0));
    }
  }
  const std::vector<expr::Value> entries = values_of(triangle);
  return as_channels(triangle, options.eigenvalues ? eigenvalues_of(entries) : entries,
                     types.result);
}

}  // namespace voxmill
