#include "filters/denoising/alike.hpp"

#include <fmt/format.h>

#include <cmath>

#include "filters/denoising/falloff.hpp"
#include "voxmill/graph/operators/likeness.hpp"

namespace voxmill::denoising {
namespace {

using expr::Value;
using pattern::Likeness;

/// Sums and differences of a few of these are finite in either float type.
constexpr double kHuge = 0x1p125;

/// The operator knows only z, y and x, so t changes places with one of them that is left alone.
Axis place_for_time(const Alike& alike) {
  for (const Axis axis : {kT, kZ, kY, kX}) {
    if (alike.search[axis] + alike.patch[axis] == 0) return axis;
  }
  refuse(alike.step, "axes", "\"tzyx\"", "at most three");
}

Image with_time_at(Axis axis, const Image& image, ImageInfo info) {
  if (axis == kT) return image;
  graph::View view;
  std::swap(view.from[kT], view.from[axis]);
  info.type = image.dtype();
  info.shape = image.info().shape;
  std::swap(info.shape[kT], info.shape[axis]);
  return graph::viewed(std::move(info), image, view);
}

std::shared_ptr<Likeness> make_operator(Alike alike, Axis time, double depth) {
  std::swap(alike.search[kT], alike.search[time]);
  std::swap(alike.patch[kT], alike.patch[time]);
  std::swap(alike.costs[kT], alike.costs[time]);
  auto likeness = std::make_shared<Likeness>();
  likeness->search = alike.search;
  likeness->patch = alike.patch;
  likeness->channels = alike.channels;
  likeness->border = alike.mode;
  const auto rows = static_cast<double>((2 * alike.patch[kZ] + 1) * (2 * alike.patch[kY] + 1));
  likeness->start = std::min(1 + alike.allowance / depth, kHuge) / rows;
  for (const Axis axis : {kZ, kY, kX})
    likeness->costs[axis - kZ] = std::min(alike.costs[axis] / depth, 1.0) / rows;

  if (likeness->neighbours() > Likeness::kMostNeighbours) {
    throw ValueError(fmt::format("{}: {} gives a box of {} voxels, but must give at most {}",
                                 alike.step, alike.search_name, likeness->neighbours(),
                                 Likeness::kMostNeighbours));
  }
  if (alike.channels > Likeness::kMostChannels) {
    refuse(alike.step, "joint", fmt::format("true for {} channels", alike.channels),
           fmt::format("false for more than {}", Likeness::kMostChannels));
  }
  return likeness;
}

/// A map of `inputs` and a factor: `width` * `times` or its reciprocal, and 0 where the width is.
Image with_factor(std::vector<Image> inputs, const Alike& alike, double times, bool inverts,
                  PixelType work, const std::function<Value(const Value& factor)>& function) {
  ImageInfo info = inputs[0].info();
  info.labels = false;
  if (const double* width = std::get_if<double>(&alike.width)) {
    const double factor = inverts && *width > 0 ? 1 / (*width * times) : *width * times;
    const double most = work == PixelType::float32 ? kHuge : std::numeric_limits<double>::max();
    return graph::map(std::move(info), inputs,
                      function(expr::parameter(work, std::min(factor, most))));
  }
  inputs.push_back(graph::map(std::get<Image>(alike.width), [&](const Value& width) {
    const Value scaled = width * expr::parameter(PixelType::float64, times);
    return convert(select(width > 0, inverts ? 1 / scaled : scaled, 0), work);
  }));
  return graph::map(std::move(info), inputs,
                    function(expr::input(static_cast<int>(inputs.size()) - 1, work)));
}

}  // namespace

Index whole_voxels(const Scope& scope, std::string_view name, const Lengths& radius, double limit) {
  scope.voxels(name, radius, limit);
  return scope.radii(radius);
}

Image mean_of_alike(const Image& image, const Alike& alike) {
  if (alike.mode == Border::constant && !std::isfinite(alike.cval))
    refuse(alike.step, "cval", fmt::to_string(alike.cval), "finite");
  const Precision types(image.dtype(), alike.dtype, false);
  const double depth = falloff_depth(types.work);
  const double unit = std::sqrt(depth * alike.divisor);
  const Axis time = place_for_time(alike);
  const Value sample = convert(expr::input(0, image.dtype()), types.work);

  const Image scaled =
      with_factor({image}, alike, unit, true, types.work, [&](const Value& factor) {
        const Value value =
            (alike.mode == Border::constant ? sample - expr::parameter(types.work, alike.cval)
                                            : sample) *
            factor;
        // What is not finite becomes a value that no other is like, so it stays where it is.
        return select(abs(value) < kHuge, value, kHuge);
      });
  const Image input = with_time_at(time, scaled, {.axes = "tzyxc"});
  const Image change =
      graph::operate(input.info(), make_operator(alike, time, depth), input, types.work);
  return with_factor({image, with_time_at(time, change, scaled.info())}, alike, unit, false,
                     types.work, [&](const Value& factor) {
                       return convert(fma(expr::input(1, types.work), factor, sample),
                                      types.result);
                     });
}

}  // namespace voxmill::denoising
