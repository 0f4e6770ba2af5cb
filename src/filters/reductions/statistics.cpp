#include "voxmill/filters/statistics.hpp"

#include "expr/maths/floats.hpp"
#include "filters/declare.hpp"
#include "filters/reductions/limbs.hpp"
#include "voxmill/expr/maths.hpp"

namespace voxmill {

static Result to_result(const Statistics& statistics) {
  const auto& [min, max, mean, std, sum, count] = statistics;
  return Record{.fields = {{"min", min},
                           {"max", max},
                           {"mean", mean},
                           {"std", std},
                           {"sum", sum},
                           {"count", count}}};
}

namespace {

using namespace reductions;

const Declaration kStatistics(
    "statistics", kTopic,
    "Gives min, max, mean, std, sum and count, for each time point and channel.\nNaN is left out; "
    "an infinity counts as a value.",
    &statistics, {input("image", "What to summarise.")},
    {option("axes", &StatisticsOptions::axes, kAxesHelp)});

Value wide(const Value& value) { return convert(value, PixelType::float64); }

/// Values for each group.
struct Moments {
  Extremes extremes;
  Value count;
  Value sum;
  Value mean;
  /// Where the pass for the sum gave it too.
  std::optional<Value> variance;
};

/// Bits below the largest term that a sum keeps: enough for the type's own and for many terms.
int digits_for(PixelType type) { return type == PixelType::float32 ? 60 : 90; }

/// Rounding must not move the mean of equal values off them.
Value bounded_mean(const Value& mean, const Extremes& extremes) {
  return min(max(mean, wide(extremes.min)), wide(extremes.max));
}

/// From exact sums. About the whole number nearest the mean, at most half of it can cancel.
Value variance_from(const Value& count, const Value& sum, const Value& squares) {
  const Value centre = convert(wide(sum) / wide(count), PixelType::int64);
  const Value offsets = sum - count * centre;
  const Value shift = wide(offsets) / wide(count);
  return wide(squares - centre * (sum + offsets)) / wide(count) - shift * shift;
}

Moments integer_moments(Reducer& reducer) {
  const Value x = reducer.sample();
  const PixelType type = x.type();
  const std::int64_t size = reducer.group_size();
  std::vector<Tally> tallies = Extremes::tallies(x);
  const IntegerSum sum(x, size, tallies);
  const bool squares_fit = size_of(type) <= 2 && size < std::int64_t{1} << 31;
  if (squares_fit) {
    const Value factor = convert(x, integer_type(4, is_signed(type)));
    tallies.push_back({Kind::sum, factor * factor});
  }

  const std::vector<Value> folded = reducer.fold(tallies);
  const Extremes extremes(folded, type);
  const Value count = expr::parameter(PixelType::int64, static_cast<long double>(size));
  const PixelType sum_type = integer_type(8, is_signed(type) || type == PixelType::boolean);
  Moments moments{extremes, count, sum.exact(folded, sum_type),
                  bounded_mean(sum.rounded(folded) / wide(count), extremes)};
  if (squares_fit) {
    moments.variance = variance_from(count, convert(moments.sum, PixelType::int64), folded.back());
  }
  return moments;
}

/// The first pass finds the scale for the second.
Moments float_moments(Reducer& reducer) {
  const Value x = reducer.sample();
  const std::int64_t size = reducer.group_size();
  const Extremes extremes(reducer.fold(Extremes::tallies(x)), x.type());
  const Value magnitude = wide(max(abs(extremes.min), abs(extremes.max)));
  const Value scale = scale_below(magnitude, FloatSum::headroom(size), x.type());

  std::vector<Tally> tallies{{Kind::sum, x == x}};  // NOLINT(misc-redundant-expression): not NaN
  const Value scaled = x * reducer.share({convert(scale, x.type())})[0];
  const FloatSum sum(scaled, digits_for(x.type()), size, tallies);
  const std::vector<Value> folded = reducer.fold(tallies);

  const Value total = sum.total(folded);
  const Value has_infinity = magnitude == expr::kInfinity;
  const Value infinity = wide(extremes.min) + wide(extremes.max);
  const Value mean = bounded_mean(total / wide(folded[0]) / scale, extremes);
  return {extremes, folded[0], select(has_infinity, infinity, total / scale),
          select(has_infinity, infinity, mean)};
}

/// x * scale + offset as a float64, without first rounding a 64-bit integer.
Value rescaled(const Value& x, const Value& scale, const Value& offset) {
  if (is_float(x.type()) || size_of(x.type()) < 8) return fma(wide(x), scale, offset);
  const Value low = x & 0xffffffffU;
  return fma(wide(low), scale, fma(wide(x - low), scale, offset));
}

/// A pass of its own sums squared distances from the mean, in which nothing cancels.
Value deviation(Reducer& reducer, const Moments& moments) {
  const Value x = reducer.sample();
  const std::int64_t size = reducer.group_size();
  const Value low = wide(moments.extremes.min);
  const Value high = wide(moments.extremes.max);
  // Halving cannot overflow. The last term covers the rounding of the extremes and the mean.
  const Value half_span = (high * 0.5 - low * 0.5) + max(abs(low), abs(high)) * 0x1p-50;
  const Value scale = scale_below(half_span, FloatSum::headroom(size) / 2 - 1, PixelType::float64);
  const std::vector<Value> shared = reducer.share({scale, -moments.mean * scale});
  const Value distance = rescaled(x, shared[0], shared[1]);

  std::vector<Tally> tallies;
  const FloatSum squares(distance * distance, digits_for(x.type()), size, tallies);
  // The mean of 64-bit values can be off by as much as they vary, which the distances reveal.
  std::optional<FloatSum> distances;
  if (size_of(x.type()) == 8) distances.emplace(distance, digits_for(x.type()), size, tallies);
  const std::vector<Value> folded = reducer.fold(tallies);

  Value variance = squares.total(folded) / wide(moments.count);
  if (distances) {
    const Value shift = distances->total(folded) / wide(moments.count);
    variance = max(variance - shift * shift, 0);
  }
  return select(is_finite(half_span), sqrt(variance) / scale, expr::kNan);
}

}  // namespace

Statistics statistics(const Image& image, const StatisticsOptions& options) {
  Reducer reducer(kStatistics.name(), image, options.axes);
  const Moments moments =
      is_float(image.dtype()) ? float_moments(reducer) : integer_moments(reducer);
  const Value std = moments.variance ? sqrt(*moments.variance) : deviation(reducer, moments);
  return {.min = reducer.result(moments.extremes.min),
          .max = reducer.result(moments.extremes.max),
          .mean = reducer.result(moments.mean),
          .std = reducer.result(std),
          .sum = reducer.result(moments.sum),
          .count = reducer.result(moments.count)};
}

}  // namespace voxmill
