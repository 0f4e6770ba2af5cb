// Changes of brightness and contrast. What they measure is measured as in statistics.hpp: for each
// time point and channel unless `axes` says otherwise, without NaN. NaN stays NaN.
#pragma once

#include <optional>

#include "voxmill/core/length.hpp"
#include "voxmill/filters/statistics.hpp"

namespace voxmill {

struct NormalizeOptions {
  /// The percentiles that become 0 and 1. Without them the result is the z-score.
  std::optional<Interval> percentiles;
  /// Only the voxels where this is not zero are measured; all are changed.
  std::optional<Image> mask;
  /// Whether to clip to the percentiles.
  bool clip = false;
  std::optional<Axes> axes;
};

/// Shifts and scales the values; where they have no spread, it only shifts them. The result is
/// float32, or float64 from float64.
Image normalize(const Image& image, const NormalizeOptions& options = {});

/// Takes `level` and `width`, or else `low` and `high`.
struct WindowingOptions {
  std::optional<double> level;
  std::optional<double> width;
  std::optional<double> low;
  std::optional<double> high;
  std::optional<PixelType> dtype;
};

/// Maps a range of values onto 0 to 1, or for an integer `dtype` onto 0 to its greatest value, and
/// clips the rest. The result is float32 by default, or float64 from float64.
Image window(const Image& image, const WindowingOptions& options);

struct ClaheOptions {
  /// About how long the tiles are; by default an eighth of each axis.
  std::optional<Lengths> kernel_size;
  /// The largest share of a tile's voxels that a bin keeps; 0 is no limit.
  double clip_limit = 0.01;
  int bins = 256;
  /// What the bins cover; by default the finite values. Others count in the outermost bins.
  std::optional<Interval> range;
  /// The axes to cut into tiles, besides y and x.
  std::optional<Axes> axes;
  std::optional<PixelType> dtype;
};

/// Contrast-limited adaptive histogram equalization. The result's range and type are as in
/// `window`.
Image clahe(const Image& image, const ClaheOptions& options = {});

struct MatchHistogramOptions {
  std::optional<Axes> axes;
  std::optional<PixelType> dtype;
};

/// Gives each voxel the value that has the same rank in `reference`, which may have any shape, but
/// either the image's time points and channels or none. The result is float32 by default, or
/// float64 if either image is. Infinities are not counted, and take the outermost values.
Image match_histogram(const Image& image, const Image& reference,
                      const MatchHistogramOptions& options = {});

}  // namespace voxmill
