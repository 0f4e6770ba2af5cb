#include <fmt/format.h>

#include "filters/declare.hpp"
#include "filters/intensity/brightness.hpp"
#include "filters/intensity/grades.hpp"
#include "voxmill/expr/maths.hpp"
#include "voxmill/filters/intensity.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill {
namespace {

using namespace reductions;
using intensity::Grades;

const Declaration kMatchHistogram(
    "match_histogram", intensity::kTopic,
    "Changes the values so that their histogram matches that of another image.\nEach time point "
    "and channel is matched to its own in the reference, or to the only one.",
    &match_histogram,
    {input("image", "What to change."), input("reference", "Whose histogram to match.")},
    {option("axes", &MatchHistogramOptions::axes, kAxesHelp),
     option("dtype", &MatchHistogramOptions::dtype,
            "The result's type; if not given, float32, or float64 if either image is.")});

void check_groups(const ImageInfo& own, const ImageInfo& wanted) {
  for (const Axis axis : {kT, kZ, kC}) {
    if (wanted.shape[axis] == 1 || wanted.shape[axis] == own.shape[axis]) continue;
    throw ValueError(fmt::format(
        "match_histogram: reference has length {} along {}, but must have 1{}", wanted.shape[axis],
        kAxisLetters[axis],
        own.shape[axis] > 1 ? fmt::format(" or the image's, {}", own.shape[axis]) : ""));
  }
}

/// For each of the image's bins, the value of its rank: between the reference's two values whose
/// running totals lie around that.
Value matched(Reducer& reducer, const Grades& own, const Grades& wanted) {
  const std::int64_t bins = own.totals.info().shape[kX];
  const auto consult = [&](Look kind, const Image& table, const Value& key) {
    return reducer.read(reducer.table(kind, table, key, bins));
  };
  const auto size = [&](const Image& totals) {
    return real(reducer.read(column(totals, totals.info().shape[kX] - 1)));
  };
  const Value samples = size(wanted.totals);
  const Value rank = min(real(reducer.read(own.totals)) * samples / size(own.totals), samples);
  const Value upper = consult(Look::count, wanted.totals, -floor(-rank) - 1);
  const Value before = consult(Look::entry, wanted.totals, upper - 1);
  const Value after = consult(Look::entry, wanted.totals, upper);
  const Value high = consult(Look::entry, wanted.values, upper);
  const Value low =
      consult(Look::entry, wanted.values, consult(Look::count, wanted.totals, before - 1));
  const Value rest = (real(after) - rank) / real(after - before);
  return select(before == 0, high, high - (high * rest - low * rest));
}

}  // namespace

Image match_histogram(const Image& image, const Image& reference,
                      const MatchHistogramOptions& options) {
  Reducer reducer(kMatchHistogram.name(), image, options.axes);
  // A reference without an axis has nothing to reduce along it.
  Reducer model(kMatchHistogram.name(), reference,
                options.axes ? *options.axes & reference.axes() : options.axes);
  const Grades own = intensity::grades_of(reducer);
  const Grades wanted = intensity::grades_of(model);
  check_groups(own.totals.info(), wanted.totals.info());

  const bool is_double =
      image.dtype() == PixelType::float64 || reference.dtype() == PixelType::float64;
  const PixelType type =
      options.dtype.value_or(is_double ? PixelType::float64 : PixelType::float32);
  const std::int64_t bins = own.totals.info().shape[kX];
  const Value value = matched(reducer, own, wanted);
  if (!is_float(image.dtype()))
    return reducer.map(Look::entry, reducer.table(convert(value, type), bins), own.bin);
  // No finite value reaches the last bin, which serves NaN.
  const Value last = expr::index(kX) == bins - 1;
  return reducer.map(Look::entry,
                     reducer.table(convert(select(last, expr::kNan, value), type), bins),
                     select(is_nan(reducer.sample()), bins - 1, own.bin));
}

}  // namespace voxmill
