#include <fmt/format.h>

#include "filters/windows.hpp"

namespace voxmill {
namespace {

constexpr std::int64_t kLargestWindow = std::int64_t{1} << 20;

const Declaration kMedian(
    "median", "Smoothing",
    "Takes the middle value of the window around each voxel.\n"
    "The type is kept, and NaN sorts last. A window holds at most 1,048,576 voxels.",
    &median, {input("image", "What to smooth.")}, with_common_options<WindowOptions>({}));

}  // namespace

Image median(const Image& image, const WindowOptions& options) {
  kMedian.check(options);
  const Scope scope(kMedian.name(), image, options.axes);
  pattern::Rank filter{
      .type = expr::key_type(image.dtype()),
      .radius = scope.radii(options.radius),
      .border = options.mode,
      .outside = scope.border_key(options.mode, options.cval, expr::Order::ascending)};
  std::int64_t count = 1;
  for (const Axis axis : scope.axes()) {
    // Along an axis of one voxel, the window repeats every value equally often.
    if (image.info().shape[axis] == 1 && options.mode != Border::constant) filter.radius[axis] = 0;
    count *= 2 * filter.radius[axis] + 1;
    if (count > kLargestWindow) {
      refuse(kMedian.name(), "radius", to_text(Converter<Lengths>::to_argument(options.radius)),
             fmt::format("small enough for a window of {} voxels", kLargestWindow));
    }
  }
  if (count == 1) return image;
  filter.rank = count / 2;
  return on_keys(image, expr::Order::ascending,
                 [&](const Image& keys) { return graph::rank(keys, filter); });
}

}  // namespace voxmill
