// The watershed of the distance from the background, seeded at the peaks that stand out by h.
#include <cmath>

#include "filters/distance/distance.hpp"
#include "filters/morphology/reconstruction.hpp"
#include "filters/objects/watershed.hpp"
#include "voxmill/filters/watershed.hpp"
#include "voxmill/graph/operators/nearest.hpp"

namespace voxmill {
namespace {

using expr::Value;
constexpr PixelType kReal = PixelType::float32;
constexpr PixelType kNumber = PixelType::int32;

const Declaration kSplitTouching(
    "split_touching", kObjectsTopic,
    "Labels the objects of a mask, and cuts those that touch apart at their necks.\n"
    "It follows the image's spacing, and no voxel is lost.",
    &split_touching, {input("image", "A mask, or labels.")},
    with_object_options<SplitTouchingOptions>(
        {option("h", &SplitTouchingOptions::h,
                "How much the radius of a neck must fall short of those of the parts on both "
                "sides; raise it to split less.")
             .at_least(0)}));

/// Squared lengths are whole numbers of parts, this many to the shortest side of a voxel.
constexpr double kParts = 16;
/// How far from an object's core a voxel that touches another object may be and still join it.
constexpr int kRimSteps = 4;

Image transposed(const Image& image) {
  ImageInfo info = image.info();
  std::swap(info.shape[kY], info.shape[kX]);
  return graph::viewed(info, image, {.from = {kT, kZ, kX, kY, kC}});
}

/// Each voxel has a ball that reaches to the background. This gives the root of the greatest
/// r^2 - x^2 of the balls of radius r that are x away. Along the middle of an object that is the
/// distance. But where two round parts meet it has a sharp crease, and the distance only a shallow
/// trough, which steps along the axes stray from.
Image creased(const Image& distances, const std::array<double, kAxisCount>& sides) {
  std::vector<pattern::Parabolas> steps;
  double cap = 1;
  for (const Axis axis : {kX, kY, kZ, kT}) {
    const std::int64_t length = distances.info().shape[axis];
    if (sides[axis] == 0 || length < 2) continue;
    const double weight = std::min(std::round(kParts * sides[axis] * sides[axis]), 0x1p60);
    steps.emplace_back();
    std::tie(steps.back().axis, steps.back().length, steps.back().weight) =
        std::tuple(axis, length, static_cast<std::int64_t>(weight));
    cap += weight * std::pow(static_cast<double>(length), 2);
  }
  // A line has no direction to stray in, and what 64 bits cannot measure is nearly a line.
  if (steps.size() < 2 || cap > 0x1p52) return distances;
  PixelType type = PixelType::int32;
  for (pattern::Parabolas& step : steps) {
    step.cap = static_cast<std::int64_t>(cap);
    if (!step.is_held_by(type)) type = PixelType::int64;
  }

  // The greatest power is the least cost.
  const Value most = expr::parameter(type, cap);
  Image costs = graph::map(distances, [&](const Value& radius) {
    return most - min(convert(radius * radius * kParts, type), most);
  });
  for (pattern::Parabolas& step : steps) {
    const bool turns = step.axis == kX;
    if (turns) step.axis = kY;
    if (turns) costs = transposed(costs);
    costs = graph::operate(costs.info(), std::make_shared<pattern::Parabolas>(step), costs, type);
    if (turns) costs = transposed(costs);
  }
  return graph::map(
      costs, [&](const Value& cost) { return sqrt(convert(most - cost, kReal) * (1 / kParts)); });
}

/// The mask of the voxels of `objects` that touch no other object.
Image cores_of(const Image& objects, const std::vector<expr::Offset>& neighbours) {
  const Value own = expr::input(0, kNumber);
  Value is_core = own != 0;
  for (const expr::Offset& offset : neighbours) {
    const Value other = expr::input(0, kNumber, offset);
    is_core = is_core & ((other == 0) | (other == own));
  }
  return graph::map(objects.info(), {objects}, is_core);
}

/// Spreads the `parts` of cores over the rest of their objects. Each gets a key of its own, and so
/// does what is left of each object.
Image with_rims(Image parts, const Image& objects, const std::vector<expr::Offset>& neighbours) {
  const Value part = expr::input(0, kNumber);
  const Value object = expr::input(1, kNumber);
  Value near = part;
  for (const expr::Offset& offset : neighbours) {
    near = max(near, select(expr::input(1, kNumber, offset) == object,
                            expr::input(0, kNumber, offset), 0));
  }
  for (int step = 0; step < kRimSteps; ++step)
    parts = graph::map(parts.info(), {parts, objects}, select(part == 0, near, part));
  return graph::map(parts.info(), {parts, objects}, select(part == 0, -object, part));
}

}  // namespace

Image split_touching(const Image& image, const SplitTouchingOptions& options) {
  kSplitTouching.check(options);
  const Scope scope(kSplitTouching.name(), image, options.axes);
  const Geometry& geometry = image.geometry();
  // A time point counts as the shortest side, and the thickness of a single slice not at all.
  const Axis finest = std::ranges::min(scope.axes(), {}, [&](Axis axis) {
    return axis == kT || image.info().shape[axis] < 2 ? HUGE_VAL : geometry.spacing(axis);
  });
  std::array<double, kAxisCount> sides{};
  std::vector<double> spacing;
  for (const Axis axis : scope.axes()) {
    sides[axis] = axis == kT ? 1 : geometry.spacing(axis) / geometry.spacing(finest);
    spacing.push_back(sides[axis]);
  }
  const double h =
      Scope(scope.step(), image, Axes{finest}).voxels("h", options.h, HUGE_VAL)[finest];

  // A flood must not pass from one label to another, so where they touch is left out of it.
  const int connectivity = options.connectivity;
  const std::vector neighbours = neighbours_in(scope, image.info().shape, connectivity);
  std::optional<Image> objects;
  if (has_labels(image)) objects = numbered(scope, connectivity, image);
  const Image mask = objects ? cores_of(*objects, neighbours) : foreground_of(image);
  const Image radii =
      creased(distance_for(scope.step(), image, {.spacing = spacing, .axes = options.axes}), sides);

  // Peaks are cut off by h, which levels the lesser ones with their necks. The bits of a float that
  // is not negative are a key.
  const Value radius = select(expr::input(1, PixelType::boolean), expr::input(0, kReal), 0);
  const Value lowered = radius - expr::parameter(kReal, h);
  const Image depths =
      reconstructed_keys(scope, connectivity, radii.info(), {radii, mask},
                         reinterpret(select(lowered > 0, lowered, 0), PixelType::uint32),
                         reinterpret(radius, PixelType::uint32));
  const Image parts = basins_of(scope, connectivity, depths, false, mask, {});
  return numbered(scope, connectivity, objects ? with_rims(parts, *objects, neighbours) : parts);
}

}  // namespace voxmill
