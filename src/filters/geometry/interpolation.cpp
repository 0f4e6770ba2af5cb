#include "filters/geometry/interpolation.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "filters/separable.hpp"

namespace voxmill {

Interpolator::Interpolator(const Scope& scope, const ImageInfo& image,
                           const std::optional<PerAxis<Interpolation>>& given,
                           std::optional<PixelType> dtype)
    : work(image.type), result(dtype.value_or(image.type)) {
  const bool names_objects =
      image.labels || (image.type == PixelType::boolean && !is_float(result));
  along = scope.by_axis("interpolation", given.value_or(names_objects ? Interpolation::nearest
                                                                      : Interpolation::linear));
  if (names_objects || votes()) {
    for (Interpolation& kind : along) {
      if (kind != Interpolation::nearest) kind = Interpolation::label;
    }
  }
  if (blends()) {
    const Precision types(image.type, dtype, false);
    work = types.work;
    result = types.result;
  } else if (!votes()) {
    // Samples that are only copied are converted first, so that any cval of the result's type does.
    work = result;
  }
  labels = image.labels && (result == image.type || !is_float(result));
}

bool Interpolator::votes() const { return std::ranges::count(along, Interpolation::label) > 0; }

bool Interpolator::blends() const {
  return std::ranges::any_of(along, [](Interpolation kind) {
    return kind != Interpolation::nearest && kind != Interpolation::label;
  });
}

std::vector<double> spline_prefilter(PixelType work) {
  // The inverse of (1, 4, 1) / 6 falls by this factor with each voxel.
  const double pole = std::numbers::sqrt3 - 2;
  const int radius = work == PixelType::float64 ? 28 : 12;
  std::vector<double> weights(2 * radius + 1);
  for (int k = 0; k <= radius; ++k) weights[radius - k] = weights[radius + k] = std::pow(pole, k);
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= sum;
  return weights;
}

Image spline_coefficients(const Image& image, Axes axes, PixelType work, Border border) {
  Weights weights;
  for (const Axis axis : axes.list()) {
    if (image.info().shape[axis] > 1) weights[axis] = spline_prefilter(work);
  }
  return correlate_separable(image, std::move(weights), work, border, 0);
}

Image converted(const Image& image, PixelType type) {
  if (image.dtype() == type) return image;
  ImageInfo info = image.info();
  info.labels &= !is_float(type);
  return graph::map(std::move(info), {image}, convert(expr::input(0, image.dtype()), type));
}

void check_cval(std::string_view step, const Interpolator& how, double cval) {
  if (!how.blends()) require_held(step, how.work, cval);
}

}  // namespace voxmill
