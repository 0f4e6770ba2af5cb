// When images may be combined.
#include <fmt/format.h>

#include "voxmill/core/error.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill::graph {
namespace {

constexpr double kToleranceInVoxels = 1e-3;

bool is_spatial(const ImageInfo& info) { return !(info.axes & kSpatialAxes).empty(); }

std::string label(const ImageInfo& info, std::string_view otherwise) {
  return info.name.empty() ? std::string(otherwise) : fmt::format("\"{}\"", info.name);
}

bool shapes_agree(const ImageInfo& a, const ImageInfo& b) {
  for (const Axis axis : kAllAxes) {
    const bool compared = kSpatialAxes.has(axis) ? is_spatial(a) && is_spatial(b)
                                                 : a.axes.has(axis) && b.axes.has(axis);
    if (compared && a.shape[axis] != b.shape[axis]) return false;
  }
  return true;
}

std::string placement(const Geometry& geometry) {
  const Affine& affine = geometry.affine;
  return fmt::format("spacing zyx {:g}, {:g}, {:g} {} and origin {:g}, {:g}, {:g}",
                     geometry.spacing(kZ), geometry.spacing(kY), geometry.spacing(kX),
                     name_of(geometry.unit), affine[0][3], affine[1][3], affine[2][3]);
}

void join(std::string_view step, ImageInfo& grid, const ImageInfo& other) {
  if (!shapes_agree(grid, other)) {
    throw ValueError(fmt::format(
        "{}: the images must share a grid, but {} has shape {} ({}) and {} has shape {} ({})", step,
        label(grid, "one"), to_text(grid.shape, grid.axes), grid.axes.letters(),
        label(other, "another"), to_text(other.shape, other.axes), other.axes.letters()));
  }
  const double time_step = grid.geometry.time_step;
  if (is_spatial(other) && (!is_spatial(grid) || !grid.geometry.calibrated())) {
    grid.geometry = other.geometry;
  } else if (is_spatial(other) && other.geometry.calibrated()) {
    const double gap = grid_distance(grid.geometry, other.geometry, grid.shape);
    if (gap > kToleranceInVoxels) {
      throw ValueError(fmt::format(
          "{}: the images must share a grid to 1/1000 of a voxel, but their geometries differ by "
          "{:.3g} voxels: {} has {}, and {} has {}",
          step, gap, label(grid, "one"), placement(grid.geometry), label(other, "another"),
          placement(other.geometry)));
    }
  }
  grid.geometry.time_step = time_step > 0 ? time_step : other.geometry.time_step;
  for (const Axis axis : kAllAxes) {
    if (other.shape[axis] != 1) grid.shape[axis] = other.shape[axis];
  }
  // A header says most of an image that has all the axes.
  const bool adds_axes = grid.axes != other.axes && (grid.axes | other.axes) == other.axes;
  if (other.header && (!grid.header || adds_axes)) grid.header = other.header;
  grid.axes = grid.axes | other.axes;
  if (grid.name.empty()) grid.name = other.name;
}

}  // namespace

ImageInfo common_grid(std::string_view step, std::span<const Image> images) {
  if (images.empty())
    throw TypeError(fmt::format("{}: at least one operand must be an image", step));
  ImageInfo grid = images.front().info();
  grid.labels = false;
  for (const Image& image : images.subspan(1)) join(step, grid, image.info());
  return grid;
}

}  // namespace voxmill::graph
