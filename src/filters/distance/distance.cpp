#include "filters/distance/distance.hpp"

#include <fmt/format.h>

#include "filters/distance/transform.hpp"
#include "filters/objects/objects.hpp"

namespace voxmill {
namespace {

using nearest::Goal;

const Declaration kDistance(
    "distance", kObjectsTopic,
    "Gives the exact Euclidean distance from each foreground voxel to the nearest background.\n"
    "It is infinite where there is none. Among labels, other objects count as background.",
    &distance, {input("image", "A mask, or labels.")},
    {option("signed", &DistanceOptions::is_signed,
            "Gives the background minus its distance to the foreground, in place of 0."),
     option("units", &DistanceOptions::units,
            "What distances are in; if not given, the image's unit where it has one."),
     option("spacing", &DistanceOptions::spacing,
            "The length of a step along each axis, in place of the image's geometry."),
     option("axes", &DistanceOptions::axes,
            "The axes to measure along; the spatial ones if not given."),
     option("dtype", &DistanceOptions::dtype, "float32 or float64.")});

nearest::Steps steps_for(const Scope& scope, const ImageInfo& info,
                         const DistanceOptions& options) {
  if (options.spacing && options.units)
    throw ValueError(fmt::format("{}: give spacing or units, not both", scope.step()));
  if (options.spacing) return nearest::given_steps(scope, *options.spacing);
  if (options.units != Units::voxels) {
    constexpr std::string_view kRemedy = "set units to voxels";
    nearest::require_right_angles(scope, info, kRemedy);
    if (scope.axes()[0] == kT && scope.axes().size() > 1 &&
        (info.geometry.calibrated() || info.geometry.time_step > 0)) {
      refuse(
          scope.step(), "axes", fmt::format("\"{}\"", scope.letters()),
          fmt::format("time or space alone, as their units differ; give spacing, or {}", kRemedy));
    }
  }
  const nearest::Steps all = scope.steps(options.units, Units::physical);
  nearest::Steps steps{};
  for (const Axis axis : scope.axes()) steps[axis] = all[axis];
  return steps;
}

}  // namespace

Image distance_for(std::string_view step, const Image& image, const DistanceOptions& options) {
  const Scope scope(step, image, options.axes);
  const PixelType type = options.dtype;
  if (!is_float(type)) refuse(step, "dtype", name_of(type), "float32 or float64");
  const ImageInfo& info = image.info();
  const nearest::Metric metric(step, info.shape, steps_for(scope, info, options),
                               type == PixelType::float32 ? 0x1p-23 : 0x1p-51);
  const bool are_labels = has_labels(image);
  if (!options.is_signed)
    return distances(image, are_labels ? Goal::other_from_nonzero : Goal::zero, metric, type);

  const Image objects = are_labels ? image : foreground_of(image);
  const Image lengths = distances(objects, Goal::other, metric, type);
  const expr::Value length = expr::input(0, type);
  return graph::map(lengths.info(), {lengths, objects},
                    select(expr::input(1, objects.dtype()) == 0, -length, length));
}

Image distance(const Image& image, const DistanceOptions& options) {
  kDistance.check(options);
  return distance_for(kDistance.name(), image, options);
}

}  // namespace voxmill
