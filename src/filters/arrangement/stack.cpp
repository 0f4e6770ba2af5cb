#include <fmt/format.h>

#include <algorithm>

#include "filters/declare.hpp"
#include "filters/voxelwise/term.hpp"
#include "voxmill/filters/arrangement.hpp"
#include "voxmill/graph/build.hpp"
#include "voxmill/graph/operators/join.hpp"

namespace voxmill {

template <>
struct Converter<std::vector<Image>> {
  static void describe(Parameter& parameter) {
    parameter.kind = Parameter::Kind::images;
    parameter.takes = "a list of images";
    parameter.python_type = "Sequence[Image | ArrayLike]";
  }

  static std::vector<Image> from_argument(const Argument& given) {
    std::vector<Image> images;
    for (const Argument& item : items_of(given))
      images.push_back(Converter<Image>::from_argument(item));
    return images;
  }
};

namespace {

const Declaration kStack(
    "stack", "Geometry",
    "Puts images one after another along a new axis, or one that they have.\n"
    "The type is one that holds them all. The first image's voxels keep their places; pictures "
    "that lie at even steps in the world give the new axis its spacing.",
    &stack, {input("images", "They must agree along the other axes.")},
    {option("axis", &StackOptions::axis,
            "One of t, z, y, x and c; if not given, z for pictures and t for volumes.")});

// More channels than this are copied one by one.
constexpr std::size_t kMostJoined = 8;

Axis axis_for(const Image& first, const std::optional<Axes>& given) {
  if (!given) return first.axes().has(kZ) ? kT : kZ;
  if (given->list().size() != 1)
    refuse(kStack.name(), "axis", fmt::format("\"{}\"", given->letters()),
           "one of t, z, y, x and c");
  return given->list()[0];
}

// Gives `axis` the step from picture to picture, if they were cut from a volume.
void space_slices(ImageInfo& info, const std::vector<Image>& images, Axis axis) {
  const auto is_slice = [axis](const Image& image) {
    return !image.axes().has(axis) && image.geometry().calibrated();
  };
  if (images.size() < 2 || !std::ranges::all_of(images, is_slice)) return;
  Geometry geometry = info.geometry;
  const int column = column_of(axis);
  const double scale = unit_ratio(images[1].geometry().unit, geometry.unit);
  for (int row = 0; row < 3; ++row)
    geometry.affine[row][column] =
        scale * images[1].geometry().affine[row][3] - geometry.affine[row][3];
  const bool advances = geometry.spacing(axis) > 1e-3 * info.geometry.spacing(axis);
  if (advances) info.geometry = geometry;
  Shape plane = info.shape;
  plane[axis] = 1;
  for (std::size_t k = 1; k < images.size(); ++k) {
    for (int row = 0; row < 3 && advances; ++row)
      geometry.affine[row][3] += geometry.affine[row][column];
    if (grid_distance(advances ? geometry : info.geometry, images[k].geometry(), plane) <= 1e-3)
      continue;
    throw ValueError(
        fmt::format("stack: picture {} does not lie one even step on from those before it; "
                    "resample it, or drop its geometry",
                    k));
  }
}

// What an image must have in common with the others. A `depth` of 2 includes the spacing along
// `axis`.
Image cross_section(const Image& image, const Image& first, Axis axis, int depth, PixelType type) {
  ImageInfo info = image.info();
  info.axes.set(axis, false);
  info.shape[axis] = depth;
  if (kSpatialAxes.has(axis) && info.geometry.calibrated() && first.geometry().calibrated()) {
    const double scale = unit_ratio(first.geometry().unit, info.geometry.unit);
    for (int row = 0; row < 3; ++row)
      info.geometry.affine[row][3] = scale * first.geometry().affine[row][3];
  }
  return graph::map(std::move(info), {}, expr::constant(type, 0));
}

}  // namespace

Image stack(const std::vector<Image>& images, const StackOptions& options) {
  if (images.empty()) refuse(kStack.name(), "images", "empty", "a list of at least one image");
  const Axis axis = axis_for(images[0], options.axis);
  const auto has_axis = [&](const Image& image) { return image.axes().has(axis); };
  const int depth = kSpatialAxes.has(axis) && std::ranges::all_of(images, has_axis) ? 2 : 1;
  std::vector<Image> sections;
  PixelType type = images[0].dtype();
  std::int64_t length = 0;
  for (const Image& image : images) {
    if (!sections.empty()) type = voxelwise::common_type({{sections.back(), 0}, {image, 1}});
    sections.push_back(cross_section(image, images[0], axis, depth, type));
    length += image.info().shape[axis];
  }
  ImageInfo info = graph::common_grid(kStack.name(), sections);
  info.labels = std::ranges::all_of(images, [](const Image& image) { return image.info().labels; });
  info.axes.set(axis, true);
  if (kSpatialAxes.has(axis)) space_slices(info, images, axis);

  const auto is_grey = [](const Image& image) { return image.info().shape[kC] == 1; };
  if (axis == kC && images.size() <= kMostJoined && std::ranges::all_of(images, is_grey)) {
    std::vector<expr::Value> values;
    values.reserve(images.size());
    for (const Image& image : images)
      values.push_back(convert(expr::input(static_cast<int>(values.size()), image.dtype()), type));
    return graph::join(std::move(info), images, values);
  }
  std::vector<Image> parts;
  for (const Image& image : images) {
    info.shape[axis] = image.info().shape[axis];
    const bool fits = image.dtype() == type && image.info().shape == info.shape;
    parts.push_back(fits ? image
                         : graph::map(info, {image}, convert(expr::input(0, image.dtype()), type)));
  }
  info.type = type;
  info.shape[axis] = length;
  return graph::concatenate(std::move(info), parts, axis);
}

}  // namespace voxmill
