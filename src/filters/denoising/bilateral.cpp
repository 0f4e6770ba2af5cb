#include <cmath>

#include "filters/denoising/alike.hpp"
#include "filters/denoising/falloff.hpp"
#include "voxmill/expr/maths.hpp"
#include "voxmill/filters/denoising.hpp"
#include "voxmill/filters/statistics.hpp"

namespace voxmill {
namespace {

using namespace denoising;

const Declaration kBilateral(
    "bilateral", kTopic,
    "Averages the neighbours that are near and of similar value.\n"
    "The weights are Gaussians of the distance and of the difference. If radius is not given, it "
    "is 3 sigma_spatial, rounded up.",
    &bilateral, {input("image", "What to smooth.")},
    with_common_options<BilateralOptions>(
        {option("sigma_spatial", &BilateralOptions::sigma_spatial,
                "The standard deviation in space; 0 leaves an axis alone.")
             .at_least(0),
         option("sigma_color", &BilateralOptions::sigma_color,
                "The standard deviation in value; if not given, the image's own.")
             .at_least(0),
         option("joint", &BilateralOptions::joint, kJointHelp)}));

/// That of the finite values that are filtered together.
Image deviation(const Image& image, const Scope& scope, bool across_channels) {
  Axes axes(scope.letters());
  axes.set(kC, across_channels);
  const auto finite = [](const expr::Value& x) { return select(is_finite(x), x, expr::kNan); };
  return statistics(is_float(image.dtype()) ? graph::map(image, finite) : image, {axes}).std;
}

}  // namespace

Image bilateral(const Image& image, const BilateralOptions& options) {
  kBilateral.check(options);
  const Scope scope(kBilateral.name(), image, options.axes);
  const auto sigma = scope.sigmas("sigma_spatial", options.sigma_spatial);
  const Shape& shape = image.info().shape;
  Alike alike{.search_name = options.size     ? "size"
                             : options.radius ? "radius"
                                              : "sigma_spatial",
              .width = options.sigma_color.value_or(0),
              .divisor = 2,
              .channels = options.joint ? std::max<std::int64_t>(shape[kC], 1) : 1,
              .mode = options.mode,
              .cval = options.cval,
              .dtype = options.dtype};
  if (!options.sigma_color && sample_count(shape) > 0)
    alike.width = deviation(image, scope, alike.channels > 1);
  Lengths radius;
  for (const Axis axis : scope.axes()) {
    radius.values.emplace_back(std::max(std::ceil(3 * sigma[axis] - 1e-3), 0.0));
    alike.costs[axis] = 0.5 / (sigma[axis] * sigma[axis]);
  }
  alike.search = scope.offsets(options.radius.value_or(radius), options.footprint, options.size);
  return mean_of_alike(image, scope, alike);
}

}  // namespace voxmill
