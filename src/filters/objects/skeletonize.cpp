#include <fmt/format.h>

#include <algorithm>

#include "filters/objects/objects.hpp"
#include "voxmill/filters/skeleton.hpp"
#include "voxmill/graph/operators/thinning.hpp"

namespace voxmill {
namespace {

using expr::Value;
using pattern::Thinning;

const Declaration kSkeletonize(
    "skeletonize", kObjectsTopic,
    "Thins objects to centre lines one voxel wide, and keeps their topology.\n"
    "Gives a mask, but labels keep their values and thin apart.",
    &skeletonize, {input("image", "A mask, or labels.")},
    {option("axes", &SkeletonizeOptions::axes,
            "The axes to thin along, three at most; the spatial ones if not given.")});

Image rearranged(const Image& image, const graph::View& view) {
  if (view.from == kAllAxes) return image;
  ImageInfo info{.type = image.dtype(), .axes = {kT, kZ, kY, kX, kC}};
  for (const Axis axis : kAllAxes) info.shape[axis] = image.info().shape[view.from[axis]];
  return graph::viewed(info, image, view);
}

// Which voxels have a label, and which of their neighbours have another.
Image with_strangers(const Image& labels, bool is_flat) {
  return graph::stencil(labels, labels.dtype(), Border::nearest, 0, [&](const auto& sample) {
    const Value own = key_of(sample(expr::Offset{}));
    const Value none = expr::constant(PixelType::uint32, 0);
    const auto bit = [](int k) { return expr::constant(PixelType::uint32, 1 << k); };
    Value code = bit(Thinning::kCentre);
    for (int k = is_flat ? 9 : 0; k < (is_flat ? 18 : Thinning::kNeighbours); ++k) {
      if (k == Thinning::kCentre) continue;
      const Value other = key_of(sample(expr::Offset{0, k / 9 - 1, k / 3 % 3 - 1, k % 3 - 1, 0}));
      code = code | select((other != own) & (other != 0), bit(k), none);
    }
    return select(own != 0, code, none);
  });
}

// `axes` are two or three. The operator takes them as the last of z, y and x.
Image centre_lines(const Image& image, const std::vector<Axis>& axes) {
  graph::View there;
  std::stable_partition(there.from.begin(), there.from.begin() + kC,
                        [&](Axis axis) { return std::ranges::count(axes, axis) == 0; });
  const Image arranged = rearranged(image, there);
  ImageInfo info = arranged.info();
  const auto thinning = std::make_shared<Thinning>();
  thinning->has_strangers = has_labels(image);
  thinning->frame = {1, axes.size() == 3 ? info.shape[kZ] : 1, info.shape[kY], info.shape[kX], 1};
  info.type = PixelType::boolean;
  info.labels = false;
  Image lines = graph::operate(
      info, thinning, has_labels(image) ? with_strangers(arranged, axes.size() == 2) : arranged,
      thinning->type());
  if (there.from == kAllAxes) return lines;

  graph::View back;
  for (const Axis axis : kAllAxes) back.from[there.from[axis]] = axis;
  info = image.info();
  info.type = PixelType::boolean;
  info.labels = false;
  return graph::viewed(info, lines, back);
}

}  // namespace

Image skeletonize(const Image& image, const SkeletonizeOptions& options) {
  kSkeletonize.check(options);
  const Scope scope(kSkeletonize.name(), image, options.axes);
  std::vector<Axis> axes = scope.axes();
  std::erase_if(axes, [&](Axis axis) { return image.info().shape[axis] <= 1; });
  if (axes.size() > 3) {
    refuse(kSkeletonize.name(), "axes", fmt::format("\"{}\"", scope.letters()),
           "at most three that are longer than 1");
  }
  // Along one axis all is a line already.
  Image lines = axes.size() > 1 && sample_count(image.info().shape) > 0 ? centre_lines(image, axes)
                                                                        : foreground_of(image);
  return has_labels(image) ? only_where(lines, image) : lines;
}

}  // namespace voxmill
