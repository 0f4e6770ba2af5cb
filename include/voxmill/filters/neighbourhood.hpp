// Filters over a neighbourhood of each voxel.
//
// They work along the spatial axes, for each time point and channel, unless `axes` names others
// from tzyx. A bare sigma or radius is in voxels; a physical one follows each axis's spacing, and
// is refused for an image without calibration. `mode` and `cval` say what lies past the edges.
//
// A box's `size`, in voxels, takes the place of its radius. A box or an array of even size has its
// extra voxel before the centre. `origin` moves a window that many voxels towards lower indices, as
// in SciPy; the box around it must still hold its own voxel.
#pragma once

#include <optional>
#include <vector>

#include "voxmill/core/border.hpp"
#include "voxmill/filters/footprint.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill {

/// What a derivative is per.
enum class Units : std::uint8_t { voxels, physical };

constexpr std::array<std::string_view, 2> names_of(Units /*tag*/) { return {"voxels", "physical"}; }

struct GaussianOptions {
  Lengths sigma;
  PerAxis<int> order = 0;
  Border mode = Border::nearest;
  double cval = 0;
  std::optional<Axes> axes;
  std::optional<Units> units;
  std::optional<PixelType> dtype;
  std::optional<Lengths> radius;
};

/// Smooths with a sampled Gaussian, cut at `radius` or else at 4 sigma, or with its derivative of
/// `order`. The result is float32 (float64 from float64) unless `dtype` asks otherwise. Derivatives
/// are per voxel for a bare sigma and per unit of the image for a physical one, unless `units` says
/// which.
Image gaussian(const Image& image, const GaussianOptions& options);

struct MeanOptions {
  Lengths radius = 1;
  Footprint footprint = Footprint::box;
  Border mode = Border::nearest;
  double cval = 0;
  std::optional<Axes> axes;
  std::optional<PixelType> dtype;
  std::optional<PerAxis<int>> size;
  PerAxis<int> origin = 0;
};

/// The mean of the window, typed as for `gaussian`.
Image mean(const Image& image, const MeanOptions& options = {});

/// One list of weights for all the axes that a step works on, or one for each, in the order tzyx.
struct LineWeights {
  std::vector<std::vector<double>> lines;
};

struct SeparableOptions {
  LineWeights weights;
  Border mode = Border::nearest;
  double cval = 0;
  std::optional<Axes> axes;
  std::optional<PixelType> dtype;
  PerAxis<int> origin = 0;
};

/// Correlates with the outer product of `weights`, typed as for `gaussian`. Zeros at the ends of a
/// list are left out, so they spread no NaN.
Image separable(const Image& image, const SeparableOptions& options);

struct WindowOptions {
  Lengths radius = 1;
  Footprint footprint = Footprint::box;
  Border mode = Border::nearest;
  double cval = 0;
  std::optional<Axes> axes;
  std::optional<PerAxis<int>> size;
  PerAxis<int> origin = 0;
};

/// The middle value of the window, or the upper of two. Keeps the type. NaN sorts last.
Image median(const Image& image, const WindowOptions& options = {});

struct RankOptions {
  std::optional<int> rank;
  Lengths radius = 1;
  Footprint footprint = Footprint::box;
  Border mode = Border::nearest;
  double cval = 0;
  std::optional<Axes> axes;
  std::optional<PerAxis<int>> size;
  PerAxis<int> origin = 0;
};

/// The value at `rank` in the sorted window: 0 is the least and -1 the greatest. Else as `median`.
Image rank(const Image& image, const RankOptions& options);

struct LaplaceOptions {
  Border mode = Border::nearest;
  double cval = 0;
  std::optional<Axes> axes;
  std::optional<Units> units;
  std::optional<PixelType> dtype;
};

/// The sum of the second differences, per squared unit of the image, typed as for `gaussian`.
Image laplace(const Image& image, const LaplaceOptions& options = {});

struct GradientMagnitudeOptions {
  std::optional<Lengths> sigma;
  Border mode = Border::nearest;
  double cval = 0;
  std::optional<Axes> axes;
  std::optional<Units> units;
  std::optional<PixelType> dtype;
};

/// The length of the gradient: from central differences, per unit of the image, or with `sigma`
/// from derivatives of a Gaussian, in the units that `gaussian` would use.
Image gradient_magnitude(const Image& image, const GradientMagnitudeOptions& options = {});

}  // namespace voxmill
