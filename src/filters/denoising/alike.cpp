#include "filters/denoising/alike.hpp"

#include <fmt/format.h>

#include <cmath>

#include "filters/denoising/falloff.hpp"
#include "voxmill/filters/resampling.hpp"
#include "voxmill/graph/operators/likeness.hpp"

namespace voxmill::denoising {
namespace {

using expr::Value;
using pattern::Likeness;

/// Sums and differences of a few of these are finite in either float type.
constexpr double kHuge = 0x1p125;

/// The operator knows only z, y and x, so t changes places with one of them that is left alone.
Axis place_for_time(const Scope& scope, const Alike& alike) {
  for (const Axis axis : {kT, kZ, kY, kX}) {
    if (alike.search.size(axis) == 1 && alike.patch[axis] == 0) return axis;
  }
  refuse(scope.step(), "axes", "\"tzyx\"", "at most three");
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

void check_limits(const Scope& scope, const Alike& alike, const Likeness& likeness) {
  if (std::ranges::max(likeness.search) > Likeness::kLongestSearch ||
      likeness.places() > Likeness::kMostPlaces) {
    Shape box = likeness.search;
    for (std::int64_t& side : box) side = 2 * side + 1;
    throw ValueError(fmt::format(
        "{}: {} gives a box of {}, but must give at most {} voxels a side and {} in all",
        scope.step(), alike.search_name, to_text(box, kSpatialAxes),
        2 * Likeness::kLongestSearch + 1, Likeness::kMostPlaces));
  }
  if (alike.channels > Likeness::kMostChannels) {
    refuse(scope.step(), "joint", fmt::format("true for {} channels", alike.channels),
           fmt::format("false for more than {}", Likeness::kMostChannels));
  }
}

std::shared_ptr<Likeness> make_operator(const Scope& scope, const Alike& alike, Axis time,
                                        double depth) {
  const auto turned = [time](auto values) { return std::swap(values[kT], values[time]), values; };
  auto likeness = std::make_shared<Likeness>();
  for (const Axis axis : kAllAxes)
    likeness->search[axis] = std::max(alike.search.before[axis], alike.search.after[axis]);
  likeness->search = turned(likeness->search);
  likeness->patch = turned(alike.patch);
  likeness->channels = alike.channels;
  likeness->border = alike.mode;
  check_limits(scope, alike, *likeness);

  const Index& patch = likeness->patch;
  const auto rows = static_cast<double>((2 * patch[kZ] + 1) * (2 * patch[kY] + 1));
  likeness->start = std::max(0.5 - alike.allowance / depth, -kHuge) / rows;
  for (const Axis axis : {kZ, kY, kX})
    likeness->costs[axis - kZ] = std::min(turned(alike.costs)[axis] / depth, 1.0) / rows;
  if (alike.search.is_box() && alike.search.is_centred()) return likeness;

  likeness->footprint.resize(likeness->places());
  const auto add = [&](const Index& given) {
    std::int64_t place = 0;
    for (const Axis axis : {kZ, kX, kY})
      place =
          place * (2 * likeness->search[axis] + 1) + likeness->search[axis] + turned(given)[axis];
    likeness->footprint[place] = 1;
  };
  alike.search.for_each(add);
  add({});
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

/// The operator's constant border is zero, so any other is added to the image.
Image over_padded(const Image& image, const Scope& scope, Alike alike, const Precision& types) {
  Index margin{};
  std::vector<Margin> width;
  for (const Axis axis : scope.axes()) {
    margin[axis] =
        std::max(alike.search.before[axis], alike.search.after[axis]) + alike.patch[axis];
    width.emplace_back(static_cast<double>(margin[axis]));
  }
  const Image padded =
      pad(graph::map(image, [&](const Value& x) { return convert(x, types.work); }),
          {.width = width, .cval = alike.cval, .axes = Axes(scope.letters())});
  alike.cval = 0;
  alike.dtype = types.result;
  ImageInfo info = image.info();
  info.type = types.result;
  info.labels = false;
  return graph::viewed(std::move(info), mean_of_alike(padded, scope, alike), {.start = margin});
}

}  // namespace

Image mean_of_alike(const Image& image, const Scope& scope, const Alike& alike) {
  const Precision types(image.dtype(), alike.dtype, false);
  if (alike.mode == Border::constant && alike.cval != 0)
    return over_padded(image, scope, alike, types);
  const double depth = falloff_depth(types.work);
  const double unit = std::sqrt(depth * alike.divisor);
  const Axis time = place_for_time(scope, alike);
  const Value sample = convert(expr::input(0, image.dtype()), types.work);

  const Image scaled =
      with_factor({image}, alike, unit, true, types.work, [&](const Value& factor) {
        const Value value = sample * factor;
        // What is not finite becomes a value that no other is like, so it stays where it is.
        return select(abs(value) < kHuge, value, kHuge);
      });
  const Image input = with_time_at(time, scaled, {.axes = "tzyxc"});
  const Image change =
      graph::operate(input.info(), make_operator(scope, alike, time, depth), input, types.work);
  return with_factor({image, with_time_at(time, change, scaled.info())}, alike, unit, false,
                     types.work, [&](const Value& factor) {
                       return convert(fma(expr::input(1, types.work), factor, sample),
                                      types.result);
                     });
}

}  // namespace voxmill::denoising
