#include <fmt/format.h>

#include "filters/geometry/gather.hpp"
#include "filters/geometry/matrix.hpp"

namespace voxmill {
namespace {

const Declaration kInterpolate(
    "interpolate", "Geometry",
    "Reads an image at positions that are given in voxels.\n"
    "Positions are in the order zyx, as in SciPy, and the image's geometry plays no part.",
    &interpolate, {input("image", "What to read.")},
    with_interpolation_options<InterpolateOptions>(
        {option("positions", &InterpolateOptions::positions,
                "Has a channel for each spatial axis of the image; the result takes its grid."),
         option("matrix", &InterpolateOptions::matrix,
                "In place of positions: makes one from an index of the result followed by 1."),
         option("shape", &InterpolateOptions::shape,
                "The result's spatial shape, with a matrix; if not given, the image's.")
             .at_least(0),
         option("grid_mode", &InterpolateOptions::grid_mode,
                "Whether the image ends at the edges of its outer voxels, and not at their "
                "centres, for the modes constant and wrap."),
         option("prefilter", &InterpolateOptions::prefilter,
                "If false, cubic takes the image for the coefficients of its spline.")}));

void set_positions(const std::vector<Axis>& axes, const Image& positions, ImageInfo& grid,
                   Reading& reading) {
  const ImageInfo& info = positions.info();
  if (info.shape[kC] != std::ssize(axes)) {
    refuse(kInterpolate.name(), "positions", fmt::format("of {} channels", info.shape[kC]),
           fmt::format("of {}, one for each spatial axis of the image", axes.size()));
  }
  for (const Axis axis : kSpatialAxes.list()) {
    grid.axes.set(axis, info.axes.has(axis));
    grid.shape[axis] = info.shape[axis];
  }
  grid.geometry = info.geometry;
  reading.field = positions;
  for (const Axis axis : axes) reading.pushes.emplace_back()[column_of(axis)] = 1;
}

void set_matrix(const std::vector<Axis>& axes, const Matrix& matrix,
                const std::optional<PerAxis<int>>& shape, ImageInfo& grid, Reading& reading) {
  const std::size_t rank = shape ? shape->values.size() : axes.size();
  if (rank < 1 || rank > 3)
    refuse(kInterpolate.name(), "shape", fmt::format("of {} lengths", rank), "of 1 to 3");
  if (!has_shape(matrix, std::ssize(axes), static_cast<std::int64_t>(rank) + 1)) {
    refuse(kInterpolate.name(), "matrix", to_text(matrix),
           fmt::format("finite and {}x{}", axes.size(), rank + 1));
  }
  const std::vector<Axis> own =
      rank == axes.size() ? axes : std::vector(kAllAxes.begin() + kC - rank, kAllAxes.begin() + kC);
  for (std::size_t k = 0; k < axes.size() && shape; ++k) {
    grid.axes.set(axes[k], false);
    grid.shape[axes[k]] = 1;
  }
  for (std::size_t k = 0; k < rank && shape; ++k) {
    grid.axes.set(own[k], true);
    grid.shape[own[k]] = shape->values[k];
  }
  grid.geometry = {};
  auto entry = matrix.entries.begin();
  for (const Axis axis : axes) {
    for (const Axis column : own) reading.map[column_of(axis)][column_of(column)] = *entry++;
    reading.map[column_of(axis)][3] = *entry++;
  }
}

}  // namespace

Image interpolate(const Image& image, const InterpolateOptions& options) {
  kInterpolate.check(options);
  const std::string& step = kInterpolate.name();
  const Scope scope(step, image, {});
  ImageInfo grid = image.info();
  Reading reading{.mode = options.mode,
                  .cval = options.cval,
                  .grid_mode = options.grid_mode,
                  .prefilter = options.prefilter};
  if (options.positions && !options.matrix && !options.shape) {
    set_positions(scope.axes(), *options.positions, grid, reading);
  } else if (options.matrix && !options.positions) {
    set_matrix(scope.axes(), *options.matrix, options.shape, grid, reading);
  } else {
    throw ValueError(
        fmt::format("{}: give either positions, or a matrix and perhaps a shape", step));
  }
  grid.geometry.time_step = image.geometry().time_step;
  return gather(step, image, grid, reading,
                {scope, image.info(), options.interpolation, options.dtype});
}

}  // namespace voxmill
