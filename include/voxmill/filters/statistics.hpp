// Reductions. They take the spatial axes, for each time point and channel, unless `axes` names
// others; y and x are always included. The results are lazy images with the axes that remain; those
// without z broadcast in arithmetic. NaN is left out. An image without voxels is refused.
#pragma once

#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include "voxmill/graph/image.hpp"

namespace voxmill {

struct StatisticsOptions {
  std::optional<Axes> axes;
};

/// An infinity counts as a value. Where there is only NaN, `sum` and `count` are 0 and the rest
/// NaN.
struct Statistics {
  /// In the image's type.
  Image min;
  Image max;
  /// float64; the deviation is the population's.
  Image mean;
  Image std;
  /// float64 for floats. For integers it is exact, or saturated at 64 bits.
  Image sum;
  /// int64: how many values are not NaN.
  Image count;
};

Statistics statistics(const Image& image, const StatisticsOptions& options = {});

/// The numbers from `low` to `high`, both included.
struct Interval {
  double low = 0;
  double high = 0;
};

struct HistogramOptions {
  int bins = 256;
  /// The default runs from the least finite value to the greatest.
  std::optional<Interval> range;
  std::optional<Axes> axes;
};

/// Bins and edges lie along x.
struct Histogram {
  /// int64. A bin holds its lower edge, and the last one its upper edge too.
  Image counts;
  /// One more than the bins; float32 for a float32 image, else float64.
  Image edges;
};

/// Counts values in bins of equal width, as numpy.histogram does.
Histogram histogram(const Image& image, const HistogramOptions& options = {});

/// One number, or a list of them, which gives a result the axis x.
struct Percents {
  Percents() = default;
  Percents(double one) : values{one} {}
  Percents(std::initializer_list<double> list) : values(list), is_list(true) {}
  Percents(std::vector<double> list) : values(std::move(list)), is_list(true) {}

  std::vector<double> values;
  bool is_list = false;
};

struct PercentileOptions {
  /// Required; from 0 to 100.
  Percents q;
  /// Only the voxels where this is not zero count.
  std::optional<Image> mask;
  std::optional<Axes> axes;
};

/// Exact percentiles, as numpy.nanpercentile gives them: float64, or float32 for one number and a
/// float32 image. They are NaN where no value counts.
Image percentile(const Image& image, const PercentileOptions& options);

struct OtsuOptions {
  /// For floats.
  int bins = 256;
  std::optional<Axes> axes;
};

/// The threshold that best splits the values in two, in the image's type: the foreground lies above
/// it. Integers get a bin for each value, or for each run of values if they span 2^18 or more.
/// Floats get `bins` over their finite values, and the threshold is a bin's centre. A constant
/// image gives its value, and one with no finite value NaN.
Image otsu(const Image& image, const OtsuOptions& options = {});

struct MultiOtsuOptions {
  int classes = 3;
  /// For floats.
  int bins = 256;
  std::optional<Axes> axes;
};

/// The thresholds that best split the values into `classes`, ascending along x. Bins and types are
/// as in `otsu`. Thresholds repeat where there are fewer values than classes.
Image multi_otsu(const Image& image, const MultiOtsuOptions& options = {});

struct TriangleOptions {
  /// For floats.
  int bins = 256;
  std::optional<Axes> axes;
};

/// The threshold at which the histogram lies furthest below the line from its peak to the end of
/// its longer tail. Bins and types are as in `otsu`.
Image triangle(const Image& image, const TriangleOptions& options = {});

struct LiOptions {
  std::optional<Axes> axes;
};

/// The threshold of least cross entropy, to which Li's iteration converges from the mean. It is
/// float32 for a float32 image, else float64. Floats, and integers that span more, are first
/// rounded to 2^16 levels over their finite values.
Image li(const Image& image, const LiOptions& options = {});

}  // namespace voxmill
