#include "filters/separable.hpp"
#include "filters/windows.hpp"

namespace voxmill {
namespace {

const Declaration kGaussian(
    "gaussian", "Smoothing",
    "Smooths with a Gaussian, or takes its derivatives.\n"
    "The Gaussian is sampled and cut at 4 sigma, as in SciPy.",
    &gaussian, {input("image", "What to smooth.")},
    with_common_options<GaussianOptions>(
        {option("sigma", &GaussianOptions::sigma, "The standard deviation; 0 leaves an axis alone.")
             .required()
             .at_least(0),
         option("order", &GaussianOptions::order, "The order of the derivative.").between(0, 8),
         option("radius", &GaussianOptions::radius, "Where to cut it; if not given, at 4 sigma.")
             .at_least(0)}));

}  // namespace

Image gaussian(const Image& image, const GaussianOptions& options) {
  kGaussian.check(options);
  const Scope scope(kGaussian.name(), image, options.axes);
  const auto sigma = scope.sigmas("sigma", options.sigma);
  const auto order = scope.by_axis("order", options.order);
  const auto step = scope.steps(options.units, units_of(options.sigma));

  Weights weights;
  for (const Axis axis : scope.axes()) {
    std::optional<std::int64_t> cut;
    if (options.radius) cut = scope.radii(*options.radius)[axis];
    if (order[axis] > 0 && (!cut || sigma[axis] == 0))
      scope.check_differentiable(axis, sigma[axis]);
    weights[axis] = gaussian_weights(sigma[axis], order[axis], step[axis], cut);
  }
  const Precision types(image.dtype(), options.dtype, order != decltype(order){});
  Image smooth =
      correlate_separable(image, std::move(weights), types.work, options.mode, options.cval);
  if (types.result == types.work) return smooth;
  return graph::map(smooth, [&](const expr::Value& sum) { return convert(sum, types.result); });
}

}  // namespace voxmill
