// Otsu's method: the split of a histogram with the largest variance between the classes.
#include <bit>

#include "filters/declare.hpp"
#include "filters/reductions/bins.hpp"
#include "filters/reductions/spectrum.hpp"
#include "voxmill/filters/statistics.hpp"
#include "voxmill/graph/build.hpp"
#include "voxmill/graph/operators/partition.hpp"

namespace voxmill {
namespace {

using namespace reductions;

const Declaration kOtsu(
    "otsu", kTopic,
    "Gives Otsu's threshold, for each time point and channel; the foreground lies above it.\n"
    "Integers get a bin for each value. NaN and infinities are left out.",
    &otsu, {input("image", "What to find a threshold for.")},
    {option("bins", &OtsuOptions::bins, "How many bins floats get.").between(2, kMostBins),
     option("axes", &OtsuOptions::axes, kAxesHelp)});

const Declaration kMultiOtsu(
    "multi_otsu", kTopic,
    "Gives the thresholds that best split the values into several classes, along x.\nThere are "
    "thresholds for each time point and channel. Integers get a bin for each value. NaN and "
    "infinities are left out.",
    &multi_otsu, {input("image", "What to find thresholds for.")},
    {option("classes", &MultiOtsuOptions::classes, "How many classes.")
         .between(2, pattern::Partition::kMostParts),
     option("bins", &MultiOtsuOptions::bins, "How many bins floats get.").between(2, kMostBins),
     option("axes", &MultiOtsuOptions::axes, kAxesHelp)});

/// For each group, the last bin of the lower class, as an int64. Ties go to the lowest bin.
Value best_split(Reducer& reducer, const Image& counts) {
  const Splits splits(reducer, counts);
  // scikit-image rounds this product to float32, which decides between all but equal splits.
  const Value weight = convert(splits.lower * splits.upper, PixelType::float32);
  const Value gap = splits.lower_mean - splits.upper_mean;
  const Value variance =
      select(splits.upper == 0, 0, convert(weight, PixelType::float64) * (gap * gap));

  // The bits of a positive float sort as it does, and the lowest of them make room for the bin.
  const std::int64_t bins = counts.info().shape[kX];
  const Value mask =
      expr::parameter(PixelType::int64, std::bit_ceil(static_cast<std::uint64_t>(bins)) - 1);
  const Value key = (reinterpret(variance, PixelType::int64) | mask) - expr::index(kX);
  return ~reducer.fold({{Kind::max, select(splits.lower == 0, -1, key)}}, bins)[0] & mask;
}

}  // namespace

Image otsu(const Image& image, const OtsuOptions& options) {
  kOtsu.check(options);
  Reducer reducer(kOtsu.name(), image, options.axes);
  const Spectrum spectrum = spectrum_of(reducer, options.bins);
  return reducer.result(spectrum.threshold(best_split(reducer, spectrum.counts)));
}

Image multi_otsu(const Image& image, const MultiOtsuOptions& options) {
  kMultiOtsu.check(options);
  Reducer reducer(kMultiOtsu.name(), image, options.axes);
  const Spectrum spectrum = spectrum_of(reducer, options.bins);
  ImageInfo info = spectrum.counts.info();
  const Shape bins = info.shape;
  info.shape[kX] = options.classes - 1;
  const Image cuts = graph::operate(
      std::move(info), std::make_shared<pattern::Partition>(bins[kX], options.classes), bins,
      running_moments(spectrum.counts),
      std::array{expr::input(0, PixelType::int64), expr::input(1, PixelType::int64)});
  return reducer.table(spectrum.threshold(reducer.read(cuts)), options.classes - 1);
}

}  // namespace voxmill
