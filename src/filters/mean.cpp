#include <bit>

#include "filters/separable.hpp"
#include "filters/windows.hpp"
#include "voxmill/filters/features.hpp"

namespace voxmill {
namespace {

const Declaration kMean("mean", "Smoothing", "Averages the window around each voxel.", &mean,
                        {input("image", "What to smooth.")}, with_common_options<MeanOptions>({}));

// Weights that are powers of two keep sums of whole numbers exact and sums of huge ones finite.
double weight_for(std::int64_t taps) {
  return 1 / static_cast<double>(std::bit_ceil(static_cast<std::uint64_t>(taps)));
}

struct Sums {
  Image image;
  /// Of the weights.
  double total;
};

Sums over_box(const Image& image, const Scope& scope, const Reach& reach, PixelType work,
              const MeanOptions& options) {
  Weights weights;
  double total = 1;
  for (const Axis axis : scope.axes()) {
    const double weight = weight_for(reach.size(axis));
    weights[axis] = centred(std::vector(reach.size(axis), weight), reach.before[axis]);
    total *= weight * static_cast<double>(reach.size(axis));
  }
  return {correlate_separable(image, std::move(weights), work, options.mode, options.cval), total};
}

Sums over_mask(const Image& image, const Scope& scope, const Offsets& window, PixelType work,
               const MeanOptions& options) {
  std::vector<std::int64_t> shape;
  std::vector<int> origin;
  for (const Axis axis : scope.axes()) {
    shape.push_back(window.size(axis));
    origin.push_back(static_cast<int>(window.before[axis] - window.size(axis) / 2));
  }
  const double weight = weight_for(window.count());
  std::vector<double> weights(window.mask.begin(), window.mask.end());
  for (double& tap : weights) tap *= weight;
  return {correlate(image, {std::move(shape), std::move(weights)},
                    {.mode = options.mode,
                     .cval = options.cval,
                     .axes = options.axes,
                     .dtype = work,
                     .origin = std::move(origin)}),
          weight * static_cast<double>(window.count())};
}

}  // namespace

Image mean(const Image& image, const MeanOptions& options) {
  kMean.check(options);
  const Scope scope(kMean.name(), image, options.axes);
  const Offsets window = scope.window(options);
  const Precision types(image.dtype(), options.dtype, false);
  const Sums sums = window.is_box() ? over_box(image, scope, window, types.work, options)
                                    : over_mask(image, scope, window, types.work, options);
  return graph::map(sums.image, [&](const expr::Value& sum) {
    return convert(sum / expr::parameter(types.work, sums.total), types.result);
  });
}

}  // namespace voxmill
