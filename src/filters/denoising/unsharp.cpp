#include "filters/denoising/falloff.hpp"
#include "filters/separable.hpp"
#include "filters/windows.hpp"
#include "voxmill/filters/denoising.hpp"

namespace voxmill {
namespace {

const Declaration kUnsharp(
    "unsharp", denoising::kTopic,
    "Sharpens, by adding the detail that a Gaussian takes away.\nNothing is clipped, but by dtype.",
    &unsharp, {input("image", "What to sharpen.")},
    with_common_options<UnsharpOptions>(
        {option("sigma", &UnsharpOptions::sigma, "The Gaussian's standard deviation.").at_least(0),
         option("amount", &UnsharpOptions::amount, "How many times the detail is added.")
             .between(-1e6, 1e6),
         option("threshold", &UnsharpOptions::threshold,
                "Taken off the detail's magnitude first, so that noise is left alone.")
             .at_least(0)}));

}  // namespace

Image unsharp(const Image& image, const UnsharpOptions& options) {
  kUnsharp.check(options);
  const Scope scope(kUnsharp.name(), image, options.axes);
  const auto sigma = scope.sigmas("sigma", options.sigma);
  const Precision types(image.dtype(), options.dtype, false);
  const Image smooth =
      correlate_separable(image, gaussian_weights(sigma), types.work, options.mode, options.cval);

  const expr::Value sample = convert(expr::input(0, image.dtype()), types.work);
  expr::Value detail = sample - expr::input(1, types.work);
  if (options.threshold > 0) {
    const expr::Value threshold = expr::parameter(types.work, options.threshold);
    detail = detail - max(min(detail, threshold), -threshold);
  }
  const expr::Value sharp = fma(detail, expr::parameter(types.work, options.amount), sample);
  return graph::map(smooth.info(), {image, smooth}, convert(sharp, types.result));
}

}  // namespace voxmill
