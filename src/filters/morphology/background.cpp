#include <cmath>

#include "filters/morphology/element.hpp"

namespace voxmill {
namespace {

using Options = SubtractBackgroundOptions;

const Declaration kSubtractBackground(
    "subtract_background", "Morphology",
    "Removes an uneven background: all that is wide enough to hold the window.\n"
    "The radius should exceed that of the largest object. The result is typed as for top_hat, and "
    "is never below zero. NaN stays where it is.",
    &subtract_background, {input("image", "Objects on a background.")}, [] {
      std::vector<Field> options = with_common_options<Options>({});
      options.push_back(option("light_background", &Options::light_background,
                               "For objects darker than the background; they come out bright."));
      options.push_back(option("smooth", &Options::smooth,
                               "Finds the background after a mean of radius 1, so that noise "
                               "lowers it less."));
      return options;
    }());

// Along the axes where the window reaches.
Image smoothed(const Image& image, const Reach& reach) {
  Axes axes;
  for (const Axis axis : kAllAxes) axes.set(axis, reach.size(axis) > 1);
  if (axes.empty() || image.dtype() == PixelType::boolean) return image;
  return mean(image, {.axes = axes, .dtype = image.dtype()});
}

// NaN would spread over two radii. Beside it `smooth` gives way to the image, and it becomes a
// value that never wins.
Image without_nan(const Image& smooth, const Image& image, double losing) {
  if (!is_float(image.dtype())) return smooth;
  const expr::Value mean = expr::input(0, image.dtype());
  const expr::Value own = expr::input(1, image.dtype());
  return graph::map(image.info(), {smooth, image},
                    select(is_nan(mean), select(is_nan(own), losing, own), mean));
}

}  // namespace

Image subtract_background(const Image& image, const SubtractBackgroundOptions& options) {
  kSubtractBackground.check(options);
  if (image.info().labels) {
    refuse(kSubtractBackground.name(), "image", "labels", "grey; top_hat takes labels");
  }
  const morphology::Element element(kSubtractBackground.name(), image,
                                    {.radius = options.radius,
                                     .footprint = options.footprint,
                                     .axes = options.axes,
                                     .size = options.size});
  const Image source = without_nan(options.smooth ? smoothed(image, element.reach()) : image, image,
                                   options.light_background ? -HUGE_VAL : HUGE_VAL);
  return options.light_background
             ? morphology::excess(element.erode(element.dilate(source)), image)
             : morphology::excess(image, element.dilate(element.erode(source)));
}

}  // namespace voxmill
