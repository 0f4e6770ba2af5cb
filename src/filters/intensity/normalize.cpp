#include "filters/intensity/brightness.hpp"
#include "filters/intensity/deviation.hpp"
#include "filters/reductions/bins.hpp"
#include "filters/reductions/interval.hpp"
#include "filters/reductions/summary.hpp"
#include "filters/windows.hpp"
#include "voxmill/expr/maths.hpp"
#include "voxmill/filters/intensity.hpp"

namespace voxmill {
namespace {

using namespace reductions;

const Declaration kNormalize(
    "normalize", intensity::kTopic,
    "Gives the z-score, or maps two percentiles to 0 and 1.\nEach time point and channel is "
    "measured on its own. Values with no spread are only shifted.",
    &normalize, {input("image", "What to normalize.")},
    {option("percentiles", &NormalizeOptions::percentiles,
            "The percentiles that become 0 and 1, such as 1 and 99.8.")
         .between(0, 100),
     option("mask", &NormalizeOptions::mask, kMaskHelp),
     option("clip", &NormalizeOptions::clip, "Clips the result to the percentiles."),
     option("axes", &NormalizeOptions::axes, kAxesHelp)});

/// For each group, what becomes 0 and how much more becomes 1. Both are halved, so that no
/// difference overflows.
std::pair<Value, Value> measure(Reducer& reducer, const NormalizeOptions& options,
                                const Shape& shape) {
  if (const std::optional<Interval>& q = options.percentiles) {
    const Image ends = percentiles_of(reducer, {q->low, q->high});
    const Value low = reducer.read(column(ends, 0)) * 0.5;
    return {low, reducer.read(column(ends, 1)) * 0.5 - low};
  }
  // The moments of fewer rows would hardly be smaller than the image.
  constexpr std::int64_t kFewestRows = 24;
  if (reducer.sample().type() == PixelType::float32 && shape[kY] >= kFewestRows) {
    const auto [mean, std] = intensity::deviation_of(
        kNormalize.name(), reducer.map(reducer.masked(reducer.sample(), expr::kNan)), options.axes);
    return {reducer.read(mean) * 0.5, reducer.read(std) * 0.5};
  }
  const Summary summary = summarise(reducer);
  return {summary.mean * 0.5, summary.std * 0.5};
}

}  // namespace

Image normalize(const Image& image, const NormalizeOptions& options) {
  kNormalize.check(options);
  if (options.percentiles && options.percentiles->low >= options.percentiles->high) {
    refuse(kNormalize.name(), "percentiles",
           to_text(Converter<Interval>::to_argument(*options.percentiles)),
           "two different numbers, the lower first");
  }
  if (options.clip && !options.percentiles)
    refuse(kNormalize.name(), "clip", "true", "false unless percentiles are given");
  Reducer reducer(kNormalize.name(), image, options.axes, options.mask);
  const auto [origin, spread] = measure(reducer, options, image.info().shape);

  const PixelType work = exact_float(image.dtype());
  std::vector<Value> terms = intensity::in_two_parts(0 - origin, work);
  const Value unit = convert(spread, work);
  terms.push_back(select(unit == 0, 0.5, unit));
  terms = reducer.share(terms);
  Value value = (fma(convert(reducer.sample(), work), 0.5, terms[0]) + terms[1]) / terms[2];
  if (options.clip) value = min(max(value, 0), 1);
  return reducer.map(convert(value, Precision(image.dtype(), {}, false).result));
}

}  // namespace voxmill
