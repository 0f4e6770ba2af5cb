// Morphology of grey images, masks and labels. Windows and axes are as in neighbourhood.hpp.
//
// Without a `mode`, what lies past the edges never wins. A NaN in the window gives NaN. The objects
// of a label image are treated one by one, and the result is labels too.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "voxmill/filters/neighbourhood.hpp"
#include "voxmill/filters/operand.hpp"

namespace voxmill {

/// A structuring element that is not flat, laid out as the array of a `Footprint` is. A place whose
/// height is minus infinity is left out.
struct Heights {
  std::vector<std::int64_t> shape;
  std::vector<double> values;
};

struct MorphologyOptions {
  Lengths radius = 1;
  Footprint footprint = Footprint::box;
  std::optional<Border> mode;
  double cval = 0;
  std::optional<Axes> axes;
  std::optional<PerAxis<int>> size;
  PerAxis<int> origin = 0;
  /// In place of the radius and the footprint. The result is then float32, or float64 from float64
  /// and from integers of 32 bits or more.
  std::optional<Heights> heights;
};

/// The largest value in the window turned about its voxel, so that a point grows into the window's
/// own shape. Keeps the type. Background takes the label of the nearest object that reaches it.
Image dilate(const Image& image, const MorphologyOptions& options = {});
/// The smallest value in the window. Keeps the type. A label stays where it fills the window.
Image erode(const Image& image, const MorphologyOptions& options = {});

/// Erodes and then dilates: removes what is bright and too small to hold the window.
Image opening(const Image& image, const MorphologyOptions& options = {});
/// Dilates and then erodes: fills what is dark and too small to hold the window.
Image closing(const Image& image, const MorphologyOptions& options = {});

/// The image less its opening, its closing less the image, and its dilation less its erosion. No
/// result is below zero, and signed integers give the unsigned type of their size, so none wraps.
Image top_hat(const Image& image, const MorphologyOptions& options = {});
Image black_hat(const Image& image, const MorphologyOptions& options = {});
Image morphological_gradient(const Image& image, const MorphologyOptions& options = {});

struct SubtractBackgroundOptions {
  Lengths radius = 50;
  Footprint footprint = Footprint::box;
  /// Whether the objects are darker than the background. They come out bright.
  bool light_background = false;
  /// Whether the background is found after a mean of radius 1, so that noise lowers it less.
  bool smooth = true;
  std::optional<Axes> axes;
  std::optional<PerAxis<int>> size;
};

/// Subtracts the opening, which is all that is wide enough to hold the window. Typed as `top_hat`.
Image subtract_background(const Image& image, const SubtractBackgroundOptions& options = {});

struct LocalMaximaOptions {
  Lengths radius = 1;
  Footprint footprint = Footprint::box;
  /// A number or an image. The default is the least value along `axes`, y and x.
  std::optional<Operand> threshold;
  std::optional<Axes> axes;
  std::optional<PerAxis<int>> size;
};

/// Marks the voxels above `threshold` that nothing in their window exceeds. NaN is left out.
Image local_maxima(const Image& image, const LocalMaximaOptions& options = {});

}  // namespace voxmill
