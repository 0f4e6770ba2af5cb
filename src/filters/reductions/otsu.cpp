// Otsu's method: the split of a histogram with the largest variance between the classes.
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

/// For each group, the last bin of each class but the last, along x.
Image cuts_of(const Image& counts, int classes) {
  ImageInfo info = counts.info();
  const auto partition = std::make_shared<pattern::Partition>(info.shape[kX], classes);
  info.shape[kX] = classes - 1;
  return graph::operate(std::move(info), partition, counts, PixelType::int64);
}

}  // namespace

Image otsu(const Image& image, const OtsuOptions& options) {
  kOtsu.check(options);
  Reducer reducer(kOtsu.name(), image, options.axes);
  const Spectrum spectrum = spectrum_of(reducer, options.bins);
  return reducer.result(spectrum.threshold(reducer.read(cuts_of(spectrum.counts, 2))));
}

Image multi_otsu(const Image& image, const MultiOtsuOptions& options) {
  kMultiOtsu.check(options);
  Reducer reducer(kMultiOtsu.name(), image, options.axes);
  const Spectrum spectrum = spectrum_of(reducer, options.bins);
  const Value cut = reducer.read(cuts_of(spectrum.counts, options.classes));
  return reducer.table(spectrum.threshold(cut), options.classes - 1);
}

}  // namespace voxmill
