#include <algorithm>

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
  const Index radius = scope.radii(options.radius);
  // A reflected sample is in the window already, so reflecting is the same as repeating the edge.
  const bool reflects = options.mode == Border::reflect || options.mode == Border::mirror;
  pattern::Lines filter{pattern::Lines::Kind::maximum,
                        expr::key_type(image.dtype()),
                        {{}},
                        reflects ? Border::nearest : options.mode,
                        scope.border_key(options.mode, options.cval, order)};
  for (const Axis axis : scope.axes()) {
    // A longer window would meet nothing new.
    const std::int64_t longest =
        image.info().shape[axis] - (options.mode == Border::constant ? 0 : 1);
    filter.terms[0][axis].radius = std::min(radius[axis], std::max<std::int64_t>(longest, 0));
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
