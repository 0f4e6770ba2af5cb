#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/copy.hpp"
#include "filters/windows.hpp"
#include "voxmill/filters/arrangement.hpp"
#include "voxmill/filters/resampling.hpp"
#include "voxmill/filters/slice.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill {
namespace {

const Declaration kCrop(
    "crop", "Geometry",
    "Takes a box of the image.\n"
    "Give start and stop, or shape with either; shape alone is centred. Negative positions count "
    "from the end, and physical ones from the first voxel.",
    &crop, {input("image", "What to take a part of.")},
    {option("start", &CropOptions::start, "The first voxel."),
     option("stop", &CropOptions::stop, "The voxel after the last."),
     option("shape", &CropOptions::shape, "The size of the box.").at_least(0),
     option("axes", &CropOptions::axes, "The axes to crop; the spatial ones if not given.")});

const Declaration kCropToMask(
    "crop_to_mask", "Geometry",
    "Takes the least box that holds a mask's foreground.\n"
    "The mask is computed at once, since it decides the shape. An empty one is refused.",
    &crop_to_mask, {input("image", "What to take a part of.")},
    {option("mask", &CropToMaskOptions::mask, "On the same grid; the image itself if not given."),
     option("margin", &CropToMaskOptions::margin,
            "How much more to keep on each side, where the image has it.")
         .at_least(0)});

constexpr double kFarthest = 0x1p53;

Image part_of(const Image& image, const std::array<Range, kAxisCount>& ranges) {
  std::vector<Subscript> subscripts;
  for (const Axis axis : image.axes().list()) subscripts.emplace_back(ranges[axis]);
  return slice(image, subscripts);
}

// Whether each position along `axis` has any foreground.
Image shadow(Image mask, Axis axis) {
  for (const Axis other : {kT, kZ, kY, kX, kC}) {
    if (other != axis && mask.axes().has(other)) mask = project(mask, {.axis = Axes{other}});
  }
  return mask;
}

Image foreground(const Image& mask) {
  return graph::map(mask,
                    [](const expr::Value& value) { return convert(value, PixelType::boolean); });
}

}  // namespace

Image crop(const Image& image, const CropOptions& options) {
  kCrop.check(options);
  if (options.start && options.stop && options.shape)
    throw ValueError("crop: start, stop and shape are all given, but at most two may be");
  const Scope scope(kCrop.name(), image, options.axes);
  std::array<Range, kAxisCount> ranges;
  for (const Axis axis : scope.axes()) {
    const auto voxels = [&](std::string_view name, const Lengths& lengths) {
      const double count = scope.voxels(name, lengths, kFarthest)[axis];
      const Length given = scope.by_axis(name, lengths)[axis];
      if (given.unit == Unit::none && count != std::rint(count))
        refuse(kCrop.name(), name, to_text(given), "a whole number of voxels or a physical length");
      return static_cast<std::int64_t>(std::llround(std::max(count, -kFarthest)));
    };
    const std::int64_t length = image.info().shape[axis];
    const auto position = [&](std::string_view name, const Lengths& lengths) {
      const std::int64_t place = voxels(name, lengths);
      return place < 0 ? place + length : place;
    };
    std::int64_t start = options.start ? position("start", *options.start) : 0;
    std::int64_t stop = options.stop ? position("stop", *options.stop) : length;
    if (options.shape) {
      const std::int64_t size = voxels("shape", *options.shape);
      if (!options.start) start = options.stop ? stop - size : (length - size) >> 1;
      stop = start + size;
    }
    if (start < 0 || stop > length || start >= stop) {
      throw ValueError(fmt::format(
          "crop: along {} the box runs from {} to {}, but must hold a voxel and lie within 0 to {}",
          kAxisLetters[axis], start, stop, length));
    }
    ranges[axis] = {start, stop};
  }
  return part_of(image, ranges);
}

Image crop_to_mask(const Image& image, const CropToMaskOptions& options) {
  kCropToMask.check(options);
  const Scope scope(kCropToMask.name(), image, std::nullopt);
  const auto margin = scope.voxels("margin", options.margin, kFarthest);
  const Image mask = options.mask.value_or(image);
  graph::common_grid(kCropToMask.name(), std::array{image, mask});
  if ((mask.axes() & kSpatialAxes).empty() || sample_count(mask.info().shape) == 0)
    throw ValueError("crop_to_mask: the mask has no voxels");

  // y and x share a trip through the mask. z has a map of its own, so that both fuse.
  Image plane = foreground(mask);
  if (plane.axes().has(kZ)) plane = project(plane);
  std::vector<Output> shadows;
  for (const Axis axis : scope.axes())
    shadows.push_back({shadow(axis == kZ ? foreground(mask) : plane, axis)});
  compute_into(shadows);

  std::array<Range, kAxisCount> ranges;
  for (std::size_t k = 0; k < shadows.size(); ++k) {
    const Axis axis = scope.axes()[k];
    const Buffer line = make_dense(read_pixels(shadows[k].image));
    const std::string_view flags(line.data<char>(), line.bytes());
    if (flags.find('\1') == std::string_view::npos)
      throw ValueError("crop_to_mask: the mask is empty, so there is no box around it");
    const auto more = static_cast<std::int64_t>(std::ceil(margin[axis] - 1e-3));
    ranges[axis] = {std::max<std::int64_t>(static_cast<std::int64_t>(flags.find('\1')) - more, 0),
                    static_cast<std::int64_t>(flags.rfind('\1')) + 1 + more};
  }
  return part_of(image, ranges);
}

}  // namespace voxmill
