#include <fmt/format.h>

#include <cmath>

#include "filters/geometry/regrid.hpp"
#include "voxmill/filters/resampling.hpp"

namespace voxmill {

template <>
struct Converter<Margin> {
  static void describe(Parameter& parameter) {
    parameter.takes = "a length or a pair of them, such as 2, 1.5mm or 1:3";
    parameter.python_type = "float | str | tuple[float | str, float | str]";
  }
  static Margin from_argument(const Argument& given) {
    Argument::List ends = items_of(given);
    const auto* text = std::get_if<std::string>(&given.value);
    if (const std::size_t colon = text != nullptr ? text->find(':') : 0;
        text != nullptr && colon < text->size())
      ends = {{text->substr(0, colon)}, {text->substr(colon + 1)}};
    if (ends.empty() || ends.size() > 2) reject(given);
    return {Converter<Length>::from_argument(ends.front()),
            Converter<Length>::from_argument(ends.back())};
  }
  static Argument to_argument(const Margin& margin) {
    return {to_text(margin.before) + ":" + to_text(margin.after)};
  }
};

namespace {

const Declaration kPad(
    "pad", "Geometry", "Extends the image past its edges; its voxels stay where they are.", &pad,
    {input("image", "What to extend.")},
    {option("width", &PadOptions::width,
            "How much to add at both ends of an axis, or before and after it.")
         .unnamed(),
     option("mode", &PadOptions::mode, "What lies past the edges, as in scipy.ndimage."),
     option("cval", &PadOptions::cval, "The value past the edges when mode is constant."),
     option("shape", &PadOptions::shape, "The least lengths to reach, in place of width.")
         .at_least(0),
     option("axes", &PadOptions::axes, "The axes to extend; the spatial ones if not given.")});

Index voxels_at(const Scope& scope, const PerAxis<Margin>& width, Length Margin::*end) {
  Lengths lengths;
  for (const Margin& margin : width.values) {
    const Length length = lengths.values.emplace_back(margin.*end);
    if (!(length.value >= 0) ||
        (length.unit == Unit::none && length.value != std::floor(length.value)))
      refuse(kPad.name(), "width", to_text(length), "whole voxels or a length, and at least 0");
  }
  Index voxels{};
  // Files store spacings as float32, so 2.1mm at 0.7mm can come to a hair over three voxels.
  std::ranges::transform(scope.voxels("width", lengths, kLongestAxis), voxels.begin(),
                         [](double length) { return std::llround(std::ceil(length - 1e-3)); });
  return voxels;
}

Reach margins(const Scope& scope, const Shape& shape, const PadOptions& options) {
  if (options.width) {
    return {voxels_at(scope, *options.width, &Margin::before),
            voxels_at(scope, *options.width, &Margin::after)};
  }
  Reach reach;
  const auto least = scope.by_axis("shape", options.shape.value_or(0));
  for (const Axis axis : scope.axes()) {
    const std::int64_t more = std::max<std::int64_t>(least[axis] - shape[axis], 0);
    reach.before[axis] = more / 2;
    reach.after[axis] = more - more / 2;
  }
  return reach;
}

}  // namespace

Image pad(const Image& image, const PadOptions& options) {
  kPad.check(options);
  require_one_of(kPad.name(), "width and shape",
                 {options.width.has_value(), options.shape.has_value()});
  const ImageInfo& info = image.info();
  const Scope scope(kPad.name(), image, options.axes);
  scope.border_key(options.mode, options.cval, expr::Order::ascending);
  const Reach reach = margins(scope, info.shape, options);

  Regrid grid(info);
  for (const Axis axis : scope.axes()) {
    grid.place(axis, info.shape[axis] + reach.size(axis) - 1,
               -static_cast<double>(reach.before[axis]), 1);
    if (options.mode == Border::constant || reach.size(axis) == 1) continue;
    if (info.shape[axis] == 0)
      refuse(kPad.name(), "mode", name_of(options.mode), "constant to extend an empty axis");
    grid.samplings[axis].border = options.mode;
    grid.samplings[axis].extends = true;
  }
  return grid.sample(image, info.type, options.cval);
}

}  // namespace voxmill
