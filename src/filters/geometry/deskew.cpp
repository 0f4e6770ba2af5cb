#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "filters/geometry/gather.hpp"

namespace voxmill {
namespace {

const Declaration kDeskew(
    "deskew", "Geometry",
    "Straightens a light-sheet stack that was taken by moving the stage.\n"
    "Plane k moves k step cos(angle) along one axis, which grows to hold them all, and the spacing "
    "along z becomes step sin(angle).",
    &deskew, {input("image", "The planes as the camera saw them.")},
    with_interpolation_options<DeskewOptions>(
        {option("angle", &DeskewOptions::angle,
                "Between the sheet and the stage's travel, in degrees; above 90, planes move the "
                "other way.")
             .required()
             .between(1, 179),
         option("step", &DeskewOptions::step,
                "The stage's travel between planes, in pixels if bare; if not given, the spacing "
                "along z.")
             .at_least(1e-12),
         option("along", &DeskewOptions::along, "The axis that planes move along: x or y.")}));

}  // namespace

Image deskew(const Image& image, const DeskewOptions& options) {
  kDeskew.check(options);
  const std::string& name = kDeskew.name();
  const ImageInfo& info = image.info();
  const Axis along = options.along.has(kY) ? kY : kX;
  if (options.along != Axes{along})
    refuse(name, "along", fmt::format("\"{}\"", options.along.letters()), "x or y");
  if (!info.axes.has(kZ) || !info.axes.has(along)) {
    refuse(name, "image", fmt::format("along \"{}\"", info.axes.letters()),
           fmt::format("a stack along z and {}", kAxisLetters[along]));
  }
  const Geometry& geometry = info.geometry;
  if (!options.step && !geometry.calibrated())
    refuse(name, "step", "missing", "given, in pixels, for an image without spacing");
  const Scope scope(name, image, options.along);
  const double own_step = geometry.spacing(kZ) / geometry.spacing(along);
  const double step =
      options.step ? scope.voxels("step", *options.step, kLongestRadius)[along] : own_step;
  const double radians = options.angle.value() * std::numbers::pi / 180;
  double shift = step * std::cos(radians);
  if (std::abs(shift - std::round(shift)) < 1e-12) shift = std::round(shift);
  const double total = shift * static_cast<double>(std::max<std::int64_t>(info.shape[kZ] - 1, 0));
  // The first plane stays on the grid's voxels.
  const auto more = std::ceil(std::min(std::abs(total), 0x1p60) - 1e-6);
  const double start = shift < 0 ? -more : 0;

  ImageInfo grid = info;
  grid.shape[along] += static_cast<std::int64_t>(more);
  for (int row = 0; row < 3 && geometry.calibrated(); ++row) {
    grid.geometry.affine[row][column_of(kZ)] *= step / own_step * std::sin(radians);
    grid.geometry.affine[row][3] += geometry.affine[row][column_of(along)] * start;
  }
  Affine map = kIdentity;
  map[column_of(along)][column_of(kZ)] = -shift;
  map[column_of(along)][3] = start;
  return gather(name, image, grid, {.map = map, .cval = options.cval},
                {scope, info, options.interpolation, options.dtype});
}

}  // namespace voxmill
