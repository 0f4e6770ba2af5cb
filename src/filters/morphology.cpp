#include "voxmill/filters/morphology.hpp"

#include <algorithm>

#include "filters/separable.hpp"
#include "filters/windows.hpp"

namespace voxmill {
namespace {

const Declaration kDilate("dilate", "Morphology",
                          "Takes the largest value of the window around each voxel.\n"
                          "The type is kept, and a NaN in the window gives NaN.",
                          &dilate, {input("image", "A grey image or a mask.")},
                          with_common_options<WindowOptions>({}));

const Declaration kErode("erode", "Morphology",
                         "Takes the smallest value of the window around each voxel.\n"
                         "The type is kept, and a NaN in the window gives NaN.",
                         &erode, {input("image", "A grey image or a mask.")},
                         with_common_options<WindowOptions>({}));

// The last value of each window in `order`.
Image extreme(const Declaration& step, const Image& image, const WindowOptions& options,
              expr::Order order) {
  step.check(options);
  const Scope scope(step.name(), image, options.axes);
  const Reach reach = scope.window(options);
  // A centred window holds each reflected sample already, so it may as well repeat the edge.
  const bool reflects = options.mode == Border::reflect || options.mode == Border::mirror;
  pattern::Lines filter{pattern::Lines::Kind::maximum,
                        expr::key_type(image.dtype()),
                        {{}},
                        reflects && reach.is_centred() ? Border::nearest : options.mode,
                        scope.border_key(options.mode, options.cval, order)};
  for (const Axis axis : scope.axes()) {
    // A longer window would meet nothing new.
    const std::int64_t length = image.info().shape[axis];
    const std::int64_t longest = options.mode == Border::constant ? length
                                 : reflects && reach.before[axis] != reach.after[axis]
                                     ? 2 * length
                                     : std::max<std::int64_t>(length - 1, 0);
    const std::int64_t before = std::min(reach.before[axis], longest);
    const std::int64_t after = std::min(reach.after[axis], longest);
    pattern::Window& window = filter.terms[0][axis];
    window.radius = std::max(before, after);
    if (before != after) window.weights = centred(std::vector(before + 1 + after, 1.0), before);
  }
  return on_keys(image, order, [&](const Image& keys) { return graph::lines(keys, filter); });
}

}  // namespace

Image dilate(const Image& image, const WindowOptions& options) {
  return extreme(kDilate, image, options, expr::Order::ascending);
}

Image erode(const Image& image, const WindowOptions& options) {
  return extreme(kErode, image, options, expr::Order::descending);
}

}  // namespace voxmill
