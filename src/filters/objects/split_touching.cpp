// The watershed of the distance from the background, seeded at the peaks that stand out by h.
#include <cmath>

#include "filters/distance/distance.hpp"
#include "filters/morphology/element.hpp"
#include "filters/morphology/reconstruction.hpp"
#include "filters/objects/watershed.hpp"
#include "voxmill/filters/logic.hpp"
#include "voxmill/filters/watershed.hpp"

namespace voxmill {
namespace {

using expr::Value;
constexpr PixelType kReal = PixelType::float32;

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

/// How far a voxel looks for the centres of balls that hold it, in the shortest side of a voxel.
constexpr double kReach = 8;

/// Each voxel has a ball that reaches to the background. This gives the greatest r^2 - x^2 of the
/// balls of radius r that are x away. Along the middle of an object that is the distance squared,
/// but where two round parts meet it has a sharp crease, and the distance only a shallow trough
/// that steps along the axes stray from.
Image powers(const Scope& scope, const Image& distances, const std::vector<double>& sides) {
  Image power = graph::map(distances, [](const Value& radius) { return radius * radius; });
  for (std::size_t k = 0; k < sides.size(); ++k) {
    const auto reach = static_cast<std::int64_t>(std::ceil(kReach / sides[k]));
    std::vector<pattern::Envelope::Tap> taps;
    for (std::int64_t step = -reach; step <= reach; ++step) {
      const double way = static_cast<double>(step) * sides[k];
      taps.push_back({{}, expr::sample_bits(kReal, 0 - way * way)});
      taps.back().offset[scope.axes()[k]] = step;
    }
    power = morphology::envelope(power, std::move(taps), Border::nearest, 0);
  }
  return power;
}

}  // namespace

Image split_touching(const Image& image, const SplitTouchingOptions& options) {
  kSplitTouching.check(options);
  const Scope scope(kSplitTouching.name(), image, options.axes);
  const Geometry& geometry = image.geometry();
  // A time point counts as the shortest side.
  const Axis finest = std::ranges::min(scope.axes(), {}, [&](Axis axis) {
    return axis == kT ? HUGE_VAL : geometry.spacing(axis);
  });
  std::vector<double> sides;
  for (const Axis axis : scope.axes())
    sides.push_back(axis == kT ? 1 : geometry.spacing(axis) / geometry.spacing(finest));
  const double h = Scope(scope.step(), image, Axes{finest}).voxels("h", options.h, HUGE_VAL)[finest];

  const Image mask = image.dtype() == PixelType::boolean ? image : image != 0;
  const Image power = powers(
      scope, distance_for(scope.step(), image, {.spacing = sides, .axes = options.axes}), sides);
  // Peaks are cut off by h, which levels the lesser ones with their necks. The bits of a float that
  // is not negative are a key.
  const Value radius = select(expr::input(1, PixelType::boolean), sqrt(expr::input(0, kReal)), 0);
  const Value lowered = radius - expr::parameter(kReal, h);
  const Image depths =
      reconstructed_keys(scope, options.connectivity, power.info(), {power, mask},
                         reinterpret(select(lowered > 0, lowered, 0), PixelType::uint32),
                         reinterpret(radius, PixelType::uint32));
  Image parts = basins_of(scope, options.connectivity, depths, false, mask, {});

  const pattern::Components objects = components_of(scope, image.info().shape, options.connectivity);
  if (image.info().labels && image.dtype() != PixelType::boolean) {
    const auto half = [](int k) { return convert(expr::input(k, PixelType::int32), PixelType::uint64); };
    parts = graph::map(parts.info(), {parts, answer_for(objects, image, {}, PixelType::int32)},
                       half(0) << 32 | half(1));
  }
  return answer_for(objects, parts, {}, PixelType::int32);
}

}  // namespace voxmill
