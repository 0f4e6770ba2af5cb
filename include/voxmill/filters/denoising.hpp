// Denoising. Axes, lengths and borders are as in neighbourhood.hpp. Results are float32 (float64
// from float64) unless `dtype` asks otherwise. Intensities are never rescaled, so a parameter that
// is one has the image's own units.
#pragma once

#include <optional>

#include "voxmill/filters/neighbourhood.hpp"

namespace voxmill {

struct BilateralOptions {
  Lengths sigma_spatial = 1;
  /// An intensity. The default is the image's standard deviation.
  std::optional<double> sigma_color;
  /// The default is three times `sigma_spatial`, rounded up.
  std::optional<Lengths> radius;
  Footprint footprint = Footprint::box;
  std::optional<PerAxis<int>> size;
  /// Whether the channels are one colour with one weight, rather than images of their own.
  bool joint = true;
  Border mode = Border::nearest;
  double cval = 0;
  std::optional<Axes> axes;
  std::optional<PixelType> dtype;
};

/// The mean of a window, weighted by Gaussians of each voxel's distance and of its difference in
/// value. Takes up to three axes, 16 joint channels, a radius of 500 and 2^20 voxels in its box.
/// A voxel that is not finite stays as it is, and weighs nothing.
Image bilateral(const Image& image, const BilateralOptions& options = {});

struct NonLocalMeansOptions {
  /// An intensity.
  std::optional<double> h;
  Lengths patch_radius = 1;
  Lengths search_radius = 3;
  /// The noise's standard deviation.
  double sigma = 0;
  bool joint = true;
  Border mode = Border::nearest;
  double cval = 0;
  std::optional<Axes> axes;
  std::optional<PixelType> dtype;
};

/// The mean of the box within `search_radius`, weighted by exp(-max(d - 2 sigma^2, 0) / h^2), where
/// d is the mean squared difference of the patches around two voxels. Limits are as for
/// `bilateral`, and `patch_radius` is at most 10.
Image non_local_means(const Image& image, const NonLocalMeansOptions& options);

enum class Diffusion : std::uint8_t { gradient, curvature };

constexpr std::array<std::string_view, 2> names_of(Diffusion /*tag*/) {
  return {"gradient", "curvature"};
}

struct DiffuseOptions {
  int steps = 5;
  /// In units of the image's root mean square gradient, which is measured before every step.
  double conductance = 3;
  Diffusion method = Diffusion::gradient;
  /// The default is the least spacing over 2^(axes + 1).
  std::optional<double> time_step;
  std::optional<Axes> axes;
  std::optional<Units> units;
  std::optional<PixelType> dtype;
};

/// Anisotropic diffusion, as ITK's. Nothing flows across the image's edges. Refuses a `time_step`
/// with which a voxel could overshoot its neighbours.
Image diffuse(const Image& image, const DiffuseOptions& options = {});

struct TotalVariationOptions {
  /// An intensity.
  std::optional<double> weight;
  int steps = 50;
  std::optional<Axes> axes;
  std::optional<Units> units;
  std::optional<PixelType> dtype;
};

/// Approaches the u that minimises the sum of (u - image)^2 / 2 + weight |gradient of u|, by
/// Chambolle's method. The first of `steps` gives the image itself. Gradients are per least
/// spacing.
Image total_variation(const Image& image, const TotalVariationOptions& options);

struct UnsharpOptions {
  Lengths sigma = 1;
  double amount = 1;
  /// An intensity.
  double threshold = 0;
  Border mode = Border::nearest;
  double cval = 0;
  std::optional<Axes> axes;
  std::optional<PixelType> dtype;
};

/// Adds `amount` times the detail that `gaussian` takes away, less `threshold` in magnitude.
Image unsharp(const Image& image, const UnsharpOptions& options = {});

struct RecursiveGaussianOptions {
  Lengths sigma;
  Border mode = Border::nearest;
  double cval = 0;
  std::optional<Axes> axes;
  std::optional<PixelType> dtype;
};

/// Deriche's approximation of a Gaussian, as ITK's, at a cost that does not depend on `sigma`. That
/// is at most 10,000 voxels. Every result depends on whole lines, so one NaN spreads everywhere.
Image recursive_gaussian(const Image& image, const RecursiveGaussianOptions& options);

}  // namespace voxmill
