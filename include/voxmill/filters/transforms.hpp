// Moving the voxels of an image: affine transforms, displacement fields, rotation and deskewing.
//
// Each voxel of a result reads the image at one position, without anti-aliasing. With the default
// `mode` a position is inside an axis of n voxels from -0.5 up to but not including n - 0.5, as in
// ITK, and gives `cval` elsewhere; the other modes continue the image. Time points and channels
// move alike. An image without calibration has its indices (x, y, z) as world coordinates.
#pragma once

#include <optional>
#include <vector>

#include "voxmill/filters/neighbourhood.hpp"
#include "voxmill/graph/image.hpp"
#include "voxmill/graph/interpolation.hpp"

namespace voxmill {

/// The entries of a matrix, row by row.
struct Matrix {
  Matrix() = default;
  Matrix(std::initializer_list<double> numbers) : entries(numbers) {}
  Matrix(const Affine& affine) {
    for (const auto& row : affine) entries.insert(entries.end(), row.begin(), row.end());
  }

  std::vector<double> entries;
  /// 0 where the number of entries is left to tell.
  std::int64_t rows = 0;
};

struct TransformOptions {
  std::optional<Image> like;
  std::optional<PerAxis<Interpolation>> interpolation;
  Border mode = Border::constant;
  double cval = 0;
  std::optional<PixelType> dtype;
};

/// The image on the grid of `like`, or on its own, where `matrix` takes each world point of the
/// result to the point of `image` that it shows, as in ITK. It is 4x4 or 3x4 and acts on
/// (x, y, z, 1), or 2x3 and acts on (x, y, 1), as may a 3x3 one for an image without z.
Image transform(const Image& image, const Matrix& matrix, const TransformOptions& options = {});

struct WarpOptions {
  std::optional<Image> like;
  std::optional<Units> units;
  std::optional<PerAxis<Interpolation>> interpolation;
  Border mode = Border::constant;
  double cval = 0;
  std::optional<PixelType> dtype;
};

/// The image on the grid of `field`, where the world point p shows `image` at p + field(p), as in
/// ITK. The field's channels are the world's x, y and z, or with `units` of voxels steps along the
/// image's x, y and z. With `like`, the field is first interpolated linearly on that grid.
Image warp(const Image& image, const Image& field, const WarpOptions& options = {});

struct RotateOptions {
  std::optional<double> angle;
  Axes axes{kY, kX};
  std::optional<PerAxis<double>> center;
  bool reshape = false;
  std::optional<PerAxis<Interpolation>> interpolation;
  Border mode = Border::constant;
  double cval = 0;
  std::optional<PixelType> dtype;
};

/// Turns the contents by `angle` degrees in the plane of two `axes`: anticlockwise, where the first
/// runs down and the second to the right. Physical shapes are kept. `center` is in voxels, and by
/// default the middle; `reshape` fits the grid to the turned image.
Image rotate(const Image& image, const RotateOptions& options);

struct DeskewOptions {
  std::optional<double> angle;
  std::optional<Length> step;
  Axes along{kX};
  std::optional<PerAxis<Interpolation>> interpolation;
  double cval = 0;
  std::optional<PixelType> dtype;
};

/// Straightens a light-sheet stack whose stage moved by `step` between planes, at `angle` degrees
/// to the axis `along`. Plane k moves k step cos(angle) along that axis, which grows to hold them
/// all, and the spacing along z becomes step sin(angle).
Image deskew(const Image& image, const DeskewOptions& options);

struct InterpolateOptions {
  std::optional<Image> positions;
  std::optional<Matrix> matrix;
  std::optional<PerAxis<int>> shape;
  bool grid_mode = true;
  bool prefilter = true;
  std::optional<PerAxis<Interpolation>> interpolation;
  Border mode = Border::constant;
  double cval = 0;
  std::optional<PixelType> dtype;
};

/// Reads the image at positions in voxels, in the order zyx: the channels of `positions`, whose
/// grid the result takes, or `matrix` times each index of `shape` followed by 1.
Image interpolate(const Image& image, const InterpolateOptions& options);

}  // namespace voxmill
