#include "filters/declare.hpp"
#include "filters/reductions/bins.hpp"
#include "filters/reductions/interval.hpp"
#include "filters/voxelwise/term.hpp"
#include "voxmill/filters/statistics.hpp"

namespace voxmill {

static Result to_result(const Histogram& histogram) {
  return Record{.is_tuple = true,
                .fields = {{"counts", histogram.counts}, {"edges", histogram.edges}}};
}

namespace {

using namespace reductions;

const Declaration kHistogram(
    "histogram", kTopic,
    "Gives the counts and the edges of bins of equal width, as numpy.histogram does.\nThere is a "
    "histogram along x for each time point and channel. NaN and infinities are left out.",
    &histogram, {input("image", "Whose values to count.")},
    {option("bins", &HistogramOptions::bins, "How many bins.").between(1, kMostBins),
     option("range", &HistogramOptions::range,
            "The outermost edges; by default the least and the greatest finite value."),
     option("axes", &HistogramOptions::axes, kAxesHelp)});

Bins bins_over(const Interval& range, int count, PixelType samples) {
  const auto finite = voxelwise::range_of(is_float(samples) ? samples : PixelType::float64);
  if (range.low > range.high || !finite.holds({range.low, range.high})) {
    refuse(kHistogram.name(), "range", to_text(Converter<Interval>::to_argument(range)),
           "two finite numbers, the lower first");
  }
  return {expr::parameter(PixelType::float64, range.low),
          expr::parameter(PixelType::float64, range.high), count, samples};
}

Bins bins_over_values(Reducer& reducer, int count) {
  const Extremes extremes = finite_extremes(reducer);
  return {extremes.min, extremes.max, count, reducer.sample().type()};
}

}  // namespace

Histogram histogram(const Image& image, const HistogramOptions& options) {
  kHistogram.check(options);
  Reducer reducer(kHistogram.name(), image, options.axes);
  const Bins bins = options.range ? bins_over(*options.range, options.bins, image.dtype())
                                  : bins_over_values(reducer, options.bins);
  return {.counts = bins.counts(reducer),
          .edges = reducer.table(bins.edge(expr::index(kX)), options.bins + 1)};
}

}  // namespace voxmill
