#include "filters/geometry/index_map.hpp"

#include <fmt/format.h>

#include <cmath>

#include "filters/declare.hpp"

namespace voxmill {
namespace {

Affine product(const Affine& a, const Affine& b) {
  Affine result{};
  for (int row = 0; row < 4; ++row) {
    for (int column = 0; column < 4; ++column) {
      for (int k = 0; k < 4; ++k) result[row][column] += a[row][k] * b[k][column];
    }
  }
  return result;
}

Affine inverse(const Affine& a) {
  const auto cofactor = [&a](int row, int column) {
    const auto at = [&](int down, int right) { return a[(row + down) % 3][(column + right) % 3]; };
    return at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
  };
  const double determinant =
      a[0][0] * cofactor(0, 0) + a[0][1] * cofactor(0, 1) + a[0][2] * cofactor(0, 2);
  Affine result{{{}, {}, {}, kIdentity[3]}};
  for (int row = 0; row < 3; ++row) {
    for (int k = 0; k < 3; ++k) {
      result[row][k] = cofactor(k, row) / determinant;
      result[row][3] -= result[row][k] * a[k][3];
    }
  }
  return result;
}

std::string spatial_letters(const ImageInfo& info) { return (info.axes & kSpatialAxes).letters(); }

}  // namespace

ImageInfo on_grid_of(std::string_view step, const ImageInfo& image, const ImageInfo& like) {
  const Axes spatial = like.axes & kSpatialAxes;
  if (spatial.empty() || (spatial & image.axes) != spatial) {
    refuse(step, "like", fmt::format("an image along \"{}\"", spatial_letters(like)),
           fmt::format("one along some of \"{}\"", spatial_letters(image)));
  }
  if (like.geometry.calibrated() != image.geometry.calibrated()) {
    refuse(step, "like", like.geometry.calibrated() ? "calibrated" : "without spacing",
           image.geometry.calibrated() ? "calibrated, as the image is"
                                       : "without spacing, as the image is");
  }
  ImageInfo grid = image;
  for (const Axis axis : kSpatialAxes.list()) {
    grid.axes.set(axis, like.axes.has(axis));
    grid.shape[axis] = like.shape[axis];
  }
  grid.geometry = like.geometry;
  grid.geometry.time_step = image.geometry.time_step;
  return grid;
}

Affine world_to_index(const ImageInfo& image) {
  Affine map = image.geometry.calibrated() ? inverse(image.geometry.affine) : kIdentity;
  for (const Axis axis : kSpatialAxes.list()) {
    if (!image.axes.has(axis)) map[column_of(axis)] = {};
  }
  return map;
}

Affine index_map(const ImageInfo& image, const ImageInfo& grid, const Affine& moved) {
  Affine to_world = kIdentity;
  if (grid.geometry.calibrated() && image.geometry.calibrated()) {
    const double ratio = unit_ratio(grid.geometry.unit, image.geometry.unit);
    for (int row = 0; row < 3; ++row) {
      for (int k = 0; k < 4; ++k) to_world[row][k] = grid.geometry.affine[row][k] * ratio;
    }
  }
  Affine map = product(world_to_index(image), product(moved, to_world));
  // The way through the world leaves rounding errors, which would blend voxels that line up.
  for (auto& row : map) {
    for (int k = 0; k < 4; ++k) {
      if (std::abs(row[k] - std::round(row[k])) < (k < 3 ? 1e-14 : 1e-9))
        row[k] = std::round(row[k]);
    }
  }
  return map;
}

}  // namespace voxmill
