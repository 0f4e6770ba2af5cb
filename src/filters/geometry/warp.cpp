#include <fmt/format.h>

#include "filters/geometry/gather.hpp"
#include "filters/geometry/index_map.hpp"

namespace voxmill {
namespace {

const Declaration kWarp(
    "warp", "Geometry",
    "Applies a displacement field.\n"
    "As in ITK, the result lies on the field's grid, and its point p shows the image at p + "
    "field(p).",
    &warp,
    {input("image", "What to move."),
     input("field", "The displacements, with the world's x, y and z as its channels.")
         .of_vectors()},
    with_interpolation_options<WarpOptions>(
        {option("like", &WarpOptions::like,
                "The result takes its grid, on which the field is first interpolated."),
         option("units", &WarpOptions::units,
                "With voxels, displacements are steps along the image's own x, y and z.")}));

std::string spatial_shape(const ImageInfo& info) {
  const Axes axes = info.axes & kSpatialAxes;
  return fmt::format("{} ({})", to_text(info.shape, axes), axes.letters());
}

// Of two images with one shape, one without calibration takes the other's.
void share_geometry(ImageInfo& image, ImageInfo& field) {
  const bool is_alike = spatial_shape(image) == spatial_shape(field);
  if (image.geometry.calibrated() != field.geometry.calibrated() && is_alike) {
    Geometry& bare = (image.geometry.calibrated() ? field : image).geometry;
    const double time_step = bare.time_step;
    bare = (image.geometry.calibrated() ? image : field).geometry;
    bare.time_step = time_step;
  }
  const Axes spatial = field.axes & kSpatialAxes;
  if (spatial.empty() || (spatial & image.axes) != spatial ||
      image.geometry.calibrated() != field.geometry.calibrated()) {
    refuse(kWarp.name(), "field", "of shape " + spatial_shape(field),
           fmt::format("of shape {}, or along those axes and {} spacing as the image is",
                       spatial_shape(image), image.geometry.calibrated() ? "with" : "without"));
  }
}

// What one unit of each of the field's channels adds to a position.
std::vector<std::array<double, 3>> pushes_of(const ImageInfo& image, const ImageInfo& field,
                                             std::optional<Units> units) {
  const bool is_calibrated = image.geometry.calibrated();
  if (units == Units::physical && !is_calibrated)
    refuse(kWarp.name(), "units", "physical", "voxels for an image without spacing");
  ImageInfo frame = image;
  if (units == Units::voxels) frame.geometry = {};
  const Affine to_index = world_to_index(frame);
  const double ratio =
      frame.geometry.calibrated() ? unit_ratio(field.geometry.unit, image.geometry.unit) : 1;
  std::vector<std::array<double, 3>> pushes;
  for (const Axis axis : {kX, kY, kZ}) {
    if (!image.axes.has(axis) && field.shape[kC] != 3) continue;
    const int j = column_of(axis);
    pushes.push_back({to_index[0][j] * ratio, to_index[1][j] * ratio, to_index[2][j] * ratio});
  }
  if (field.shape[kC] != std::ssize(pushes)) {
    refuse(kWarp.name(), "field", fmt::format("of {} channels", field.shape[kC]),
           fmt::format("of {}, one for each spatial axis", pushes.size()));
  }
  return pushes;
}

}  // namespace

Image warp(const Image& image, const Image& field, const WarpOptions& options) {
  kWarp.check(options);
  const std::string& step = kWarp.name();
  const Interpolator how({step, image, {}}, image.info(), options.interpolation, options.dtype);
  ImageInfo source = image.info();
  ImageInfo vectors = field.info();
  vectors.labels = false;
  share_geometry(source, vectors);
  Reading reading{.field = field,
                  .pushes = pushes_of(source, vectors, options.units),
                  .mode = options.mode,
                  .cval = options.cval};
  if (options.like) {
    const ImageInfo fine = on_grid_of(step, vectors, options.like->info());
    const Interpolator linearly({step, field, {}}, vectors, Interpolation::linear, {});
    reading.field = gather(step, field, fine, {.map = index_map(vectors, fine)}, linearly);
    vectors = fine;
  }
  const ImageInfo grid = on_grid_of(step, source, vectors);
  reading.map = index_map(source, grid);
  return gather(step, image, grid, reading, how);
}

}  // namespace voxmill
