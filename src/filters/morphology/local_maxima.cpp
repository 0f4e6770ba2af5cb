#include "filters/morphology/element.hpp"
#include "filters/reductions/reducer.hpp"
#include "voxmill/filters/logic.hpp"

namespace voxmill {
namespace {

using expr::Value;

const Declaration kLocalMaxima(
    "local_maxima", "Features",
    "Marks the voxels above a threshold that nothing in their window exceeds.\n"
    "Every voxel of a flat peak is marked, and NaN is left out.",
    &local_maxima, {input("image", "Where to look for peaks.")}, [] {
      std::vector<Field> options = with_common_options<LocalMaximaOptions>({});
      options.insert(options.begin() + 2,
                     option("threshold", &LocalMaximaOptions::threshold,
                            "What a maximum must exceed; if not given, the least value along "
                            "axes, y and x."));
      return options;
    }());

// NaN is below all else, and the two zeros are equal.
Value key_of(const Value& sample) {
  if (!is_float(sample.type())) return to_key(sample);
  return select(is_nan(sample), 0, to_key(select(sample == 0, 0, sample)));
}

Image least_of(const Image& image, const std::optional<Axes>& axes) {
  if (sample_count(image.info().shape) == 0) return image;
  reductions::Reducer reducer(kLocalMaxima.name(), image, axes);
  const auto folded = reducer.fold(reductions::Extremes::tallies(reducer.sample()));
  return reducer.result(reductions::Extremes(folded, image.dtype()).min);
}

}  // namespace

Image local_maxima(const Image& image, const LocalMaximaOptions& options) {
  kLocalMaxima.check(options);
  const morphology::Element element(kLocalMaxima.name(), image,
                                    {.radius = options.radius,
                                     .footprint = options.footprint,
                                     .axes = options.axes,
                                     .size = options.size});
  const Image* given = options.threshold ? std::get_if<Image>(&options.threshold->value) : nullptr;
  if (given != nullptr) graph::common_grid(kLocalMaxima.name(), std::array{image, *given});
  const Image largest = element.largest(graph::map(image, key_of), morphology::Facing::given, 0,
                                        image.dtype() == PixelType::boolean);
  ImageInfo info = image.info();
  info.labels = false;
  const Value key = key_of(expr::input(0, image.dtype()));
  const Value is_peak = key >= expr::input(1, largest.dtype());
  if (options.threshold) {
    return logical_and(graph::map(info, {image, largest}, is_peak),
                       greater(image, *options.threshold));
  }
  return graph::map(info, {image, largest, least_of(image, options.axes)},
                    is_peak & (key > key_of(expr::input(2, image.dtype()))));
}

}  // namespace voxmill
