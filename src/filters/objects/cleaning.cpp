// Steps that remove or fill whole objects.
#include <fmt/format.h>

#include <cmath>

#include "filters/objects/objects.hpp"
#include "voxmill/filters/distance.hpp"
#include "voxmill/filters/labels.hpp"
#include "voxmill/filters/logic.hpp"

namespace voxmill {

template <>
struct Converter<Volume> {
  static void describe(Parameter& parameter) {
    Converter<Length>::describe(parameter);
    parameter.takes = "a number of voxels, or a size such as 200mm3, 3ml or 5um2";
  }
  static Volume from_argument(const Argument& given) {
    const auto* text = std::get_if<std::string>(&given.value);
    return text != nullptr ? Volume::parse(*text) : Converter<double>::from_argument(given);
  }
  static Argument to_argument(const Volume& volume) {
    if (volume.unit == Unit::none) return {volume.value};
    return {fmt::format("{}{}{}", volume.value, name_of(volume.unit), volume.dimensions)};
  }
};

Volume Volume::parse(std::string_view text) {
  if (text.size() > 2 && (text.ends_with("m2") || text.ends_with("m3"))) {
    const Length length = Length::parse(text.substr(0, text.size() - 1));
    return {length.value, length.unit, text.back() - '0'};
  }
  if (text.ends_with('l') || text.ends_with('L')) {
    // The prefix is that of a length.
    const Length length = Length::parse(std::string(text.substr(0, text.size() - 1)) + "m");
    if (length.unit == Unit::m) return {length.value * 1000, Unit::cm};
    if (length.unit == Unit::mm) return {length.value, Unit::cm};
    if (length.unit == Unit::um) return {length.value, Unit::mm};
  } else if (const Length length = Length::parse(text); length.unit == Unit::none) {
    return length.value;
  }
  throw ValueError(fmt::format("\"{}\" is not a size such as 50, 200mm3, 3ml or 5um2", text));
}

namespace {

using expr::Value;
using Answer = pattern::Components::Answer;

constexpr std::string_view kByDefault = "; if not given, 1 for a mask and all for labels.";

const Declaration kFillHoles(
    "fill_holes", kObjectsTopic,
    "Gives the mask of the foreground and of the background that it encloses.\n"
    "Labels keep their values, and a hole that one label alone borders takes that label.",
    &fill_holes, {input("image", "A mask, or labels.")},
    with_object_options<FillHolesOptions>({}, ", of the background."));

const Declaration kClearBorder("clear_border", kObjectsTopic,
                               "Sets the objects that touch the image's edge to zero.",
                               &clear_border, {input("image", "A mask, or labels.")},
                               with_object_options<ObjectOptions>({}, kByDefault));

const Declaration kKeepLargest(
    "keep_largest", kObjectsTopic,
    "Sets all objects but the largest to zero; of equals, the first stays.", &keep_largest,
    {input("image", "A mask, or labels.")}, with_object_options<ObjectOptions>({}, kByDefault));

const Declaration kRemoveSmall(
    "remove_small", kObjectsTopic, "Sets the objects that are smaller than a size to zero.",
    &remove_small, {input("image", "A mask, or labels.")},
    with_object_options<RemoveSmallOptions>({option("min_size", &RemoveSmallOptions::min_size,
                                                    "The size of the smallest that stays.")
                                                 .required()},
                                            kByDefault));

// The voxels at either end of an axis that is longer than 1. Each axis has a line of its own, which
// costs less to read than a position costs to test.
Image rim_of(const Scope& scope, const Image& image) {
  std::vector<Image> lines;
  Value is_rim = expr::constant(PixelType::boolean, 0);
  for (const Axis axis : scope.axes()) {
    ImageInfo line{.axes = {axis}};
    line.shape[axis] = image.info().shape[axis];
    if (line.shape[axis] == 1) continue;
    const Value at = expr::index(axis);
    is_rim = is_rim | expr::input(static_cast<int>(lines.size()), PixelType::boolean);
    lines.push_back(graph::map(
        line, {}, (at == 0) | (at == expr::parameter(PixelType::int64, line.shape[axis] - 1))));
  }
  return graph::map(image.info(), lines, lines.empty() ? !is_rim : is_rim);
}

Image keep_objects(const Scope& scope, const Image& image, std::optional<int> connectivity,
                   Answer answer, std::int64_t least = 0) {
  pattern::Components components = components_of(
      scope, image.info().shape, connectivity.value_or(image.info().labels ? kAllNeighbours : 1));
  components.answer = answer;
  components.least = least;
  const auto marks = components.has_marks() ? std::optional(rim_of(scope, image)) : std::nullopt;
  return only_where(answer_for(std::move(components), image, marks), image);
}

std::int64_t voxels_in(const Volume& size, const Scope& scope, const Geometry& geometry) {
  const std::string text = to_text(Converter<Volume>::to_argument(size));
  const auto require = [&](bool holds, std::string_view allowed) {
    if (!holds) refuse(kRemoveSmall.name(), "min_size", text, allowed);
  };
  require(size.value >= 0, "at least 0");
  double voxels = size.value;
  if (size.unit != Unit::none) {
    const std::vector<Axis>& axes = scope.axes();
    require(geometry.calibrated(), "a number of voxels, as the image has no spacing");
    require(axes[0] != kT && axes.size() > 1, "a number of voxels along these axes");
    require(std::ssize(axes) == size.dimensions, axes.size() == 2
                                                     ? "an area such as 5mm2 along two axes"
                                                     : "a volume such as 200mm3 along three axes");
    // The edges of a voxel may be sheared.
    const auto edge = [&](std::size_t k, int row) {
      return geometry.affine[row % 3][column_of(axes[k])];
    };
    double area = 0;
    double volume = 0;
    for (int row = 0; row < 3; ++row) {
      const double normal =
          edge(0, row + 1) * edge(1, row + 2) - edge(0, row + 2) * edge(1, row + 1);
      area = std::hypot(area, normal);
      volume += normal * edge(axes.size() - 1, row);
    }
    voxels *= std::pow(unit_ratio(size.unit, geometry.unit), size.dimensions) /
              (axes.size() == 2 ? area : std::abs(volume));
    voxels *= 1 - 1e-6;  // Files store spacings as float32.
  }
  return static_cast<std::int64_t>(std::fmin(std::ceil(voxels), 0x1p62));
}

}  // namespace

Image fill_holes(const Image& image, const FillHolesOptions& options) {
  kFillHoles.check(options);
  const Scope scope(kFillHoles.name(), image, options.axes);
  pattern::Components components = components_of(scope, image.info().shape, options.connectivity);
  components.answer = Answer::unmarked;
  components.outside = true;
  const Image background =
      graph::map(image, [](const Value& sample) { return !convert(sample, PixelType::boolean); });
  const Image rim = rim_of(scope, image);
  if (!has_labels(image)) return answer_for(std::move(components), background, rim);
  // The nearest object always borders the hole, so all agree in a hole that has only one.
  const Image nearest = expand_labels(image, {.distance = HUGE_VAL, .axes = options.axes});
  const Image marks =
      rim | boundaries(nearest, {.connectivity = options.connectivity, .axes = options.axes});
  return only_where(answer_for(std::move(components), background, marks), nearest);
}

Image clear_border(const Image& image, const ObjectOptions& options) {
  kClearBorder.check(options);
  const Scope scope(kClearBorder.name(), image, options.axes);
  return keep_objects(scope, image, options.connectivity, Answer::unmarked);
}

Image keep_largest(const Image& image, const ObjectOptions& options) {
  kKeepLargest.check(options);
  const Scope scope(kKeepLargest.name(), image, options.axes);
  return keep_objects(scope, image, options.connectivity, Answer::largest);
}

Image remove_small(const Image& image, const RemoveSmallOptions& options) {
  kRemoveSmall.check(options);
  const Scope scope(kRemoveSmall.name(), image, options.axes);
  return keep_objects(scope, image, options.connectivity, Answer::large,
                      voxels_in(options.min_size.value(), scope, image.geometry()));
}

}  // namespace voxmill
