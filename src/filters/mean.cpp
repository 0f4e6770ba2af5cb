#include <bit>

#include "filters/separable.hpp"
#include "filters/windows.hpp"

namespace voxmill {
namespace {

const Declaration kMean("mean", "Smoothing", "Averages the window around each voxel.", &mean,
                        {input("image", "What to smooth.")}, with_common_options<MeanOptions>({}));

}  // namespace

Image mean(const Image& image, const MeanOptions& options) {
  kMean.check(options);
  const Scope scope(kMean.name(), image, options.axes);
  const Reach reach = scope.window(options);

  // Weights that are powers of two keep sums of whole numbers exact and sums of huge ones finite.
  Weights weights;
  double total = 1;
  for (const Axis axis : scope.axes()) {
    const auto taps = static_cast<std::uint64_t>(reach.size(axis));
    const double weight = 1 / static_cast<double>(std::bit_ceil(taps));
    weights[axis] = centred(std::vector(taps, weight), reach.before[axis]);
    total *= weight * static_cast<double>(taps);
  }
  const Precision types(image.dtype(), options.dtype, false);
  const Image sums =
      correlate_separable(image, std::move(weights), types.work, options.mode, options.cval);
  return graph::map(sums, [&](const expr::Value& sum) {
    return convert(sum / expr::parameter(types.work, total), types.result);
  });
}

}  // namespace voxmill
