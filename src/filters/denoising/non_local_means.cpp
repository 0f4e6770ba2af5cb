#include <cmath>

#include "filters/denoising/alike.hpp"
#include "filters/denoising/falloff.hpp"
#include "voxmill/filters/denoising.hpp"
#include "voxmill/graph/operators/likeness.hpp"

namespace voxmill {
namespace {

using namespace denoising;
using Options = NonLocalMeansOptions;

const Declaration kNonLocalMeans(
    "non_local_means", kTopic,
    "Averages the voxels whose surroundings look alike.\n"
    "A voxel weighs exp(-max(d - 2 sigma^2, 0) / h^2), where d is the mean squared difference of "
    "the two patches.",
    &non_local_means, {input("image", "What to smooth.")},
    with_common_options<Options>(
        {option("h", &Options::h, "How much patches may differ; about the noise's deviation.")
             .required()
             .at_least(0),
         option("patch_radius", &Options::patch_radius, "How far a patch reaches to each side.")
             .at_least(0),
         option("search_radius", &Options::search_radius, "How far away patches are sought.")
             .at_least(0),
         option("sigma", &Options::sigma, "The noise's standard deviation, if it is known.")
             .at_least(0),
         option("joint", &Options::joint, kJointHelp)}));

}  // namespace

Image non_local_means(const Image& image, const Options& options) {
  using pattern::Likeness;
  kNonLocalMeans.check(options);
  const Scope scope(kNonLocalMeans.name(), image, options.axes);
  const double h = options.h.value_or(0);
  // Each is refused by its own name if it is too long.
  scope.voxels("search_radius", options.search_radius, Likeness::kLongestSearch);
  scope.voxels("patch_radius", options.patch_radius, Likeness::kLongestPatch);
  Alike alike{.search_name = "search_radius",
              .search = scope.offsets(options.search_radius, Footprint::box),
              .patch = scope.radii(options.patch_radius),
              .width = h,
              .allowance = h > 0 ? 2 * (options.sigma / h) * (options.sigma / h) : 0,
              .channels = options.joint ? std::max<std::int64_t>(image.info().shape[kC], 1) : 1,
              .mode = options.mode,
              .cval = options.cval,
              .dtype = options.dtype};
  alike.divisor = static_cast<double>(alike.channels);
  for (const std::int64_t radius : alike.patch)
    alike.divisor *= static_cast<double>(2 * radius + 1);
  return mean_of_alike(image, scope, alike);
}

}  // namespace voxmill
