// A peak stands `h` above its passes where the image, lowered by `h` and reconstructed under
// itself, has not risen at all.
#include <fmt/core.h>

#include <cmath>

#include "filters/geometry/blocks.hpp"
#include "filters/morphology/reconstruction.hpp"
#include "filters/reductions/reducer.hpp"
#include "filters/voxelwise/term.hpp"
#include "voxmill/filters/reconstruction.hpp"

namespace voxmill {
namespace {

using expr::Value;

const Declaration kHMaxima(
    "h_maxima", "Morphology",
    "Marks the peaks that stand at least h above every pass to a higher one.\n"
    "Every voxel of a flat peak is marked, and NaN is left out.",
    &h_maxima, {input("image", "Where to look for peaks.")},
    with_object_options<HMaximaOptions>(
        {option("h", &HMaximaOptions::h, "The least height of a peak; more than 0.").required()},
        "; all neighbours if not given."));

/// The least key of each frame; NaN has the largest.
Image floor_of(const Scope& scope, const Image& image) {
  const Image keys = graph::map(image, [](const Value& sample) { return to_key(sample); });
  ImageInfo frames = keys.info();
  Shape frame = kOneSample;
  Axes axes;
  for (const Axis axis : scope.axes()) {
    std::swap(frame[axis], frames.shape[axis]);
    axes.set(axis, true);
  }
  if (frames.shape[kY] > 1 || frames.shape[kX] > 1)
    return reduce_blocks(keys, frames, frame, Projection::min, {});
  reductions::Reducer reducer(scope.step(), keys, axes);
  const auto folded = reducer.fold(reductions::Extremes::tallies(reducer.sample()));
  return reducer.result(reductions::Extremes(folded, keys.dtype()).min);
}

/// A little more than `h` lower, so that no rounding hides a peak. The margin is scikit-image's.
Value lowered(const Value& sample, const Value& h) {
  const bool is_single = sample.type() == PixelType::float32;
  const double largest =
      is_single ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  const Value finite = min(sample, largest);
  return finite - h - abs(finite) * (is_single ? 2e-6 : 2e-15);
}

}  // namespace

Image h_maxima(const Image& image, const HMaximaOptions& options) {
  kHMaxima.check(options);
  const Scope scope(kHMaxima.name(), image, options.axes);
  const PixelType type = image.dtype();
  const double h = options.h.value();
  if (!std::isfinite(h) || h <= 0)
    refuse(kHMaxima.name(), "h", fmt::format("{}", h), "finite and more than 0");
  ImageInfo info = image.info();
  info.labels = false;
  const voxelwise::Range range = voxelwise::range_of(type);
  if (sample_count(info.shape) == 0 || (!is_float(type) && h > range.high - range.low))
    return graph::map(info, {}, expr::constant(PixelType::boolean, 0));

  // Integers are taken as keys, which are as far apart as they are and never negative.
  const Value sample = expr::input(0, type);
  const Value key = passing_key(sample);
  const double least = type == PixelType::float32 ? std::numeric_limits<float>::denorm_min() : 0;
  const Value depth = is_float(type) ? expr::parameter(type, std::max(h, least))
                                     : expr::parameter(key.type(), std::ceil(h));
  const Value seed = is_float(type) ? passing_key(lowered(sample, depth)) : max(key, depth) - depth;
  const Image levels = reconstructed_keys(scope, options.connectivity.value_or(kAllNeighbours),
                                          info, {image}, seed, key);
  const Value base = max(expr::input(1, key.type()), expr::input(2, key.type()));
  return graph::map(info, {image, levels, floor_of(scope, image)},
                    (is_float(type) ? sample - from_key(base, type) : key - base) >= depth);
}

}  // namespace voxmill
