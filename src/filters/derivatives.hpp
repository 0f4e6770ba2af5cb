// What the filters that differentiate share.
#pragma once

#include "filters/windows.hpp"

namespace voxmill {

inline constexpr const char* kDerivativesTopic = "Derivatives";

/// A number for each axis.
using AxisValues = std::array<double, kAxisCount>;

/// How to differentiate along the axes of a scope.
struct Differences {
  const Scope& scope;
  /// What one voxel counts as.
  AxisValues step;
  PixelType work;
  Border mode;
  double cval;

  /// One image for each axis: the derivative of `order` along it, smoothed along all.
  std::vector<Image> gaussian(const Image& image, const AxisValues& sigma, int order) const;
  /// The same for Sobel's weights, times `gain`.
  std::vector<Image> sobel(const Image& image, double gain) const;
};

/// Five weights that smooth like a Gaussian of a `variance` of up to 0.6 voxels squared, or take
/// its derivative of order 1 or 2 per `step`. They are exact for polynomials of degree `order` + 3.
/// A sampled Gaussian that narrow has neither the right width nor the right slope.
std::vector<double> narrow_weights(double variance, int order, double step);

/// The offset of `steps` along `axis`, from `from`.
inline expr::Offset along(Axis axis, int steps, expr::Offset from = {}) {
  from[axis] += steps;
  return from;
}

/// A value for each image, as `graph::map` numbers them.
std::vector<expr::Value> values_of(std::span<const Image> images);

expr::Value sum_of_squares(std::span<const expr::Value> values);

/// For each channel of the inputs, which have one shape, a channel of `type` for each of `values`.
Image as_channels(const std::vector<Image>& inputs, std::vector<expr::Value> values, PixelType type,
                  Border border = Border::nearest);

}  // namespace voxmill
