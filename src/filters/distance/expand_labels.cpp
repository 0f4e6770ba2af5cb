#include <cmath>

#include "filters/ball.hpp"
#include "filters/distance/transform.hpp"
#include "filters/objects/objects.hpp"
#include "voxmill/filters/distance.hpp"

namespace voxmill {
namespace {

const Declaration kExpandLabels(
    "expand_labels", kObjectsTopic,
    "Grows the objects into the background without letting them overlap.\n"
    "A voxel takes the nearest label; of equally near voxels the first in raster order wins.",
    &expand_labels, {input("labels", "The objects; zero is background.")},
    {option("distance", &ExpandLabelsOptions::distance,
            "How far to grow; inf fills all of the background."),
     option("spacing", &ExpandLabelsOptions::spacing,
            "The length of a step along each axis, in the unit of a bare distance."),
     option("axes", &ExpandLabelsOptions::axes,
            "The axes to grow along; the spatial ones if not given.")});

/// Stands for infinity, and keeps the ratios of the steps.
constexpr double kFarthest = 1e100;

}  // namespace

Image expand_labels(const Image& labels, const ExpandLabelsOptions& options) {
  kExpandLabels.check(options);
  const std::string& step = kExpandLabels.name();
  const Scope scope(step, labels, options.axes);
  Lengths distance = options.distance;
  Lengths no_distance;
  for (Length& length : distance.values) {
    if (!(length.value >= 0)) refuse(step, "distance", to_text(length), "at least 0");
    if (options.spacing && length.unit != Unit::none)
      refuse(step, "distance", to_text(length), "a bare number when spacing is given");
    length.value = std::min(length.value, kFarthest);
    no_distance.values.emplace_back(0, length.unit);
  }
  nearest::Steps radii = scope.voxels("distance", distance, HUGE_VAL);
  if (units_of(distance) == Units::physical)
    nearest::require_right_angles(scope, labels.info(), "give distance in voxels");
  if (options.spacing) {
    const nearest::Steps steps = nearest::given_steps(scope, *options.spacing);
    for (const Axis axis : scope.axes()) radii[axis] /= steps[axis];
  }
  // What counts as on the surface depends only on the units.
  const Image grown =
      nearest::nearest_labels(step, labels, radii, Ball(scope, no_distance).limit());
  ImageInfo info = grown.info();
  info.labels |= info.type != PixelType::boolean;
  return graph::map(info, {grown}, expr::input(0, info.type));
}

}  // namespace voxmill
