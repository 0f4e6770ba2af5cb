#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "filters/geometry/gather.hpp"

namespace voxmill {
namespace {

const Declaration kRotate(
    "rotate", "Geometry",
    "Turns the contents in the plane of two axes.\n"
    "Physical shapes are kept, whatever the spacing.",
    &rotate, {input("image", "What to turn.")},
    with_interpolation_options<RotateOptions>(
        {option("angle", &RotateOptions::angle,
                "In degrees; anticlockwise where the first axis runs down and the second right.")
             .required()
             .between(-1e9, 1e9),
         option("axes", &RotateOptions::axes, "The plane: yx, zx or zy."),
         option("center", &RotateOptions::center,
                "What stays in place, in voxels along the two axes; if not given, the middle.")
             .between(-1e12, 1e12),
         option("reshape", &RotateOptions::reshape, "Fits the grid to the turned image.")}));

using Plane = std::array<std::array<double, 2>, 2>;

// From steps in the result to steps in the image, along two axes that may differ in spacing and
// need not be at right angles.
Plane turn(const Geometry& geometry, const std::vector<Axis>& axes, double degrees) {
  // Whole quarters are taken off first, so that they are exact.
  int quarters = 0;
  const double rest = std::remquo(degrees, 90, &quarters) * std::numbers::pi / 180;
  double cosine = std::cos(rest);
  double sine = std::sin(rest);
  for (int k = 0; k < (quarters & 3); ++k) cosine = -std::exchange(sine, cosine);

  const Affine& affine = geometry.calibrated() ? geometry.affine : kIdentity;
  const auto dot = [&](int a, int b) {
    double sum = 0;
    for (int row = 0; row < 3; ++row)
      sum += affine[row][column_of(axes[a])] * affine[row][column_of(axes[b])];
    return sum;
  };
  sine /= std::sqrt(dot(0, 0) * dot(1, 1) - dot(0, 1) * dot(0, 1));
  return {{{cosine + sine * dot(0, 1), sine * dot(1, 1)},
           {-sine * dot(0, 0), cosine - sine * dot(0, 1)}}};
}

}  // namespace

Image rotate(const Image& image, const RotateOptions& options) {
  kRotate.check(options);
  const std::string& step = kRotate.name();
  if (options.axes.list().size() != 2 || (options.axes & kSpatialAxes) != options.axes)
    refuse(step, "axes", fmt::format("\"{}\"", options.axes.letters()), "yx, zx or zy");
  const Scope scope(step, image, options.axes);
  const std::vector<Axis>& axes = scope.axes();
  const ImageInfo& info = image.info();
  const Plane back = turn(info.geometry, axes, options.angle.value());
  const Plane forth{{{back[1][1], -back[0][1]}, {-back[1][0], back[0][0]}}};

  std::array<double, 2> length{};
  std::array<double, 2> middle{};
  std::array<double, 2> center{};
  for (int k = 0; k < 2; ++k) {
    length[k] = static_cast<double>(info.shape[axes[k]]);
    middle[k] = (length[k] - 1) / 2;
    center[k] = options.center ? scope.by_axis("center", *options.center)[axes[k]] : middle[k];
  }
  ImageInfo grid = info;
  // Where the result begins in the image's grid.
  std::array<double, 2> start{};
  for (int k = 0; k < 2 && options.reshape; ++k) {
    const double side =
        std::floor(std::abs(forth[k][0]) * length[0] + std::abs(forth[k][1]) * length[1] + 0.5);
    grid.shape[axes[k]] = static_cast<std::int64_t>(std::min(side, 0x1p62));
    start[k] = center[k] + forth[k][0] * (middle[0] - center[0]) +
               forth[k][1] * (middle[1] - center[1]) - (side - 1) / 2;
    for (auto& row : grid.geometry.affine) {
      if (info.geometry.calibrated()) row[3] += row[column_of(axes[k])] * start[k];
    }
  }
  Affine map = kIdentity;
  for (int k = 0; k < 2; ++k) {
    auto& row = map[column_of(axes[k])];
    row[3] = center[k];
    for (int j = 0; j < 2; ++j) {
      row[column_of(axes[j])] = back[k][j];
      row[3] += back[k][j] * (start[j] - center[j]);
    }
  }
  return gather(step, image, grid, {.map = map, .mode = options.mode, .cval = options.cval},
                {scope, info, options.interpolation, options.dtype});
}

}  // namespace voxmill
