// Derivatives, ridges and other local structure.
//
// `axes`, `mode`, `cval`, `origin`, `units` and the result's type are as in neighbourhood.hpp.
// Derivatives are along the image's axes, not the world's. A result with n components has them as
// channels; those of the image's channel j begin at channel j * n.
#pragma once

#include <optional>
#include <vector>

#include "voxmill/filters/neighbourhood.hpp"

namespace voxmill {

/// The weights of a kernel: at most 2^24 finite numbers, along one to four axes.
struct Coefficients {
  /// `numbers` are in raster order.
  Coefficients(std::vector<std::int64_t> lengths, std::vector<double> numbers)
      : shape(std::move(lengths)), values(std::move(numbers)) {}
  /// Computes the image, which has no channels, at once.
  Coefficients(const Image& image);

  std::vector<std::int64_t> shape;
  std::vector<double> values;
  /// The axes that they lie along, where that is known.
  Axes axes;
};

struct CorrelateOptions {
  Border mode = Border::nearest;
  double cval = 0;
  /// One for each axis of the weights. If not given, their own, or else the last spatial ones.
  std::optional<Axes> axes;
  std::optional<PixelType> dtype;
  PerAxis<int> origin = 0;
};

/// The weighted sum around each voxel, as SciPy's; `convolve` reverses the weights first. Weights
/// of zero are left out, so they spread no NaN.
Image correlate(const Image& image, const Coefficients& weights,
                const CorrelateOptions& options = {});
Image convolve(const Image& image, const Coefficients& weights,
               const CorrelateOptions& options = {});

using GradientOptions = GradientMagnitudeOptions;

/// The derivative along each axis, in the order tzyx. Else as `gradient_magnitude`.
Image gradient(const Image& image, const GradientOptions& options = {});

struct SobelOptions {
  std::optional<Axes> axis;
  Border mode = Border::nearest;
  double cval = 0;
  std::optional<Axes> axes;
  std::optional<Units> units;
  std::optional<PixelType> dtype;
};

/// The difference of the two neighbours along `axis` over its spacing, weighted by 1, 2, 1 along
/// each of the others. Without `axis`, the length of the vector of all these.
Image sobel(const Image& image, const SobelOptions& options = {});

struct SecondDerivativeOptions {
  Lengths sigma = 1;
  Border mode = Border::nearest;
  double cval = 0;
  std::optional<Axes> axes;
  std::optional<Units> units;
  std::optional<PixelType> dtype;
};

/// The sum of the second derivatives of the smoothed image: negative inside a bright blob.
Image laplacian_of_gaussian(const Image& image, const SecondDerivativeOptions& options = {});

/// The eigenvalues of the matrix of those derivatives, the greatest first, along up to three axes.
Image hessian_eigenvalues(const Image& image, const SecondDerivativeOptions& options = {});

struct DifferenceOfGaussiansOptions {
  Lengths low_sigma;
  /// No less than `low_sigma`; if not given, 1.6 times it.
  std::optional<Lengths> high_sigma;
  Border mode = Border::nearest;
  double cval = 0;
  std::optional<Axes> axes;
  std::optional<PixelType> dtype;
};

/// The image smoothed with `low_sigma`, less the image smoothed with `high_sigma`.
Image difference_of_gaussians(const Image& image, const DifferenceOfGaussiansOptions& options);

struct StructureTensorOptions {
  Lengths sigma = 1;
  /// If not given, derivatives are Sobel's, scaled to give a ramp's slope.
  std::optional<Lengths> gradient_sigma;
  bool eigenvalues = false;
  Border mode = Border::nearest;
  double cval = 0;
  std::optional<Axes> axes;
  std::optional<Units> units;
  std::optional<PixelType> dtype;
};

/// The products of the first derivatives along up to three axes, smoothed with `sigma`: the upper
/// triangle row by row (yy, yx, xx), or its `eigenvalues`, the greatest first.
Image structure_tensor(const Image& image, const StructureTensorOptions& options = {});

enum class Vesselness : std::uint8_t { frangi, sato };

constexpr std::array<std::string_view, 2> names_of(Vesselness /*tag*/) {
  return {"frangi", "sato"};
}

/// Standard deviations, each for all axes.
struct Scales {
  Scales(std::initializer_list<Length> list) : values(list) {}
  Scales(std::vector<Length> list) : values(std::move(list)) {}

  std::vector<Length> values;
};

struct VesselnessOptions {
  Scales sigmas{1, 3, 5, 7, 9};
  Vesselness method = Vesselness::frangi;
  bool black_ridges = false;
  /// Frangi's tolerances for plates, blobs and weak structure. If not given, `gamma` is half of the
  /// Hessian's largest norm at any scale, for each time point and channel.
  double alpha = 0.5;
  double beta = 0.5;
  std::optional<double> gamma;
  Border mode = Border::nearest;
  double cval = 0;
  std::optional<Axes> axes;
  std::optional<PixelType> dtype;
};

/// How much each voxel looks like part of a bright tube, or of a line in two dimensions: the
/// strongest response of the Hessian times sigma squared at any of `sigmas`. Frangi's measure runs
/// from 0 to 1; Sato's is in the image's values.
Image vesselness(const Image& image, const VesselnessOptions& options = {});

}  // namespace voxmill
