#include "voxmill/filters/statistics.hpp"

#include "filters/declare.hpp"
#include "filters/reductions/limbs.hpp"
#include "filters/reductions/summary.hpp"
#include "filters/voxelwise/widening.hpp"
#include "voxmill/expr/maths.hpp"
#include "voxmill/expr/order.hpp"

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

/// Bits below the largest term that a sum keeps: enough for the type's own and for many terms.
int digits_for(PixelType type) { return type == PixelType::float32 ? 60 : 90; }

/// Rounding must not move the mean of equal values off them.
Value bounded_mean(const Value& mean, const Extremes& extremes) {
  return min(max(mean, real(extremes.min)), real(extremes.max));
}

/// Brings distances of up to twice `half_span` to where a `FloatSum` takes their squares.
Value scale_for_squares(const Value& half_span, const Reducer& reducer) {
  const int bits = FloatSum::headroom(reducer.group_size()) / 2 - 1;
  return scale_below(half_span, bits, PixelType::float64);
}

/// The sum of squared distances from `centre`, from a second pass.
Value squares_of_64_bits(Reducer& reducer, const Extremes& extremes, const Value& centre) {
  const Value span = to_key(extremes.max) - to_key(extremes.min);
  const Value scale = scale_for_squares(real(span) * 0.5, reducer);
  const std::vector<Value> shared = reducer.share({centre, reinterpret(scale, centre.type())});
  const Value x = reducer.sample();
  const Value steps = reinterpret(max(x, shared[0]) - min(x, shared[0]), PixelType::uint64);
  const Value distance = real(steps) * reinterpret(shared[1], PixelType::float64);

  std::vector<Tally> tallies;
  const FloatSum squares(distance * distance, digits_for(x.type()), reducer.group_size(), tallies);
  return squares.total(reducer.fold(tallies)) / (scale * scale);
}

/// Up to 32 bits, one pass gives exact sums of the values and of their squares.
Summary summarise_integers(Reducer& reducer) {
  const Value x = reducer.sample();
  const PixelType type = x.type();
  const std::int64_t size = reducer.group_size();
  std::vector<Tally> tallies = Extremes::tallies(x);
  const IntegerSum values(x, size, tallies);
  std::optional<IntegerSum> squares;
  if (size_of(type) < 8) {
    const Value factor = convert(x, integer_type(2 * size_of(type), is_signed(type)));
    squares.emplace(factor * factor, size, tallies);
  }
  if (reducer.is_masked()) tallies.push_back({Kind::sum, expr::constant(PixelType::boolean, 1)});
  const std::vector<Value> folded = reducer.fold(tallies);
  const Extremes extremes(folded, type);
  const LongInteger sum = values.total(folded);
  const Value n = reducer.is_masked()
                      ? folded.back()
                      : expr::parameter(PixelType::int64, static_cast<long double>(size));
  const Value mean = bounded_mean(sum.rounded() / real(n), extremes);

  // About the whole number nearest the mean, at most half of the squares can cancel. Differences
  // that are small come out right although their terms wrap.
  const PixelType sum_type = integer_type(8, is_signed(type) || type == PixelType::boolean);
  const Value guess = reinterpret(convert(mean, sum_type), PixelType::int64);
  const Value centre = guess + convert(real(sum.low_bits - n * guess) / real(n), PixelType::int64);
  const Value excess = sum.low_bits - n * centre;
  const auto about_centre = [&](const LongInteger& about_zero) {
    return LongInteger{about_zero.low_bits - centre * (sum.low_bits + excess),
                       about_zero.estimate - real(centre) * (sum.estimate + real(excess))};
  };
  const Value spread = squares ? about_centre(squares->total(folded)).rounded()
                               : squares_of_64_bits(reducer, extremes, reinterpret(centre, type));
  const Value shift = real(excess) / real(n);
  return {extremes, mean, sqrt(spread / real(n) - shift * shift),
          voxelwise::saturated(reinterpret(sum.low_bits, sum_type), sum.estimate), n};
}

/// From a pass that sums squared distances from the mean, in which nothing cancels.
Value float_deviation(Reducer& reducer, const Extremes& extremes, const Value& mean,
                      const Value& count) {
  const Value x = reducer.sample();
  const std::int64_t size = reducer.group_size();
  const Value low = real(extremes.min);
  const Value high = real(extremes.max);
  // Halving cannot overflow, and the last term keeps the scale within reason for equal values.
  const Value half_span = (high * 0.5 - low * 0.5) + max(abs(low), abs(high)) * 0x1p-53;
  const Value scale = scale_for_squares(half_span, reducer);
  const std::vector<Value> shared = reducer.share({scale, -mean * scale});
  const Value distance = fma(real(x), shared[0], shared[1]);

  std::vector<Tally> tallies;
  const FloatSum squares(distance * distance, digits_for(x.type()), size, tallies);
  // The mean of float64 values can be off by as much as they vary, which the distances reveal.
  std::optional<FloatSum> distances;
  if (x.type() == PixelType::float64) distances.emplace(distance, 60, size, tallies);
  const std::vector<Value> folded = reducer.fold(tallies);

  Value variance = squares.total(folded) / count;
  if (distances) {
    const Value shift = distances->total(folded) / count;
    variance = max(variance - shift * shift, 0);
  }
  return select(is_finite(half_span), sqrt(variance) / scale, expr::kNan);
}

/// The extremes give the scale for the sum, and the sum gives the centre for the squares.
Summary summarise_floats(Reducer& reducer) {
  const Value x = reducer.sample();
  const std::int64_t size = reducer.group_size();
  const Extremes extremes(reducer.fold(Extremes::tallies(x)), x.type());
  const Value magnitude = real(max(abs(extremes.min), abs(extremes.max)));
  const Value scale = scale_below(magnitude, FloatSum::headroom(size), x.type());

  std::vector<Tally> tallies{{Kind::sum, x == x}};  // NOLINT(misc-redundant-expression): not NaN
  const Value scaled = x * reducer.share({convert(scale, x.type())})[0];
  const FloatSum sum(scaled, digits_for(x.type()), size, tallies);
  const std::vector<Value> folded = reducer.fold(tallies);
  const Value& count = folded[0];
  const Value total = sum.total(folded);
  const Value mean = bounded_mean(total / real(count) / scale, extremes);

  const auto unless_infinite = [&](const Value& value) {
    return select(magnitude == expr::kInfinity, real(extremes.min) + real(extremes.max), value);
  };
  return {extremes, unless_infinite(mean), float_deviation(reducer, extremes, mean, real(count)),
          unless_infinite(total / scale), count};
}

}  // namespace

Summary reductions::summarise(Reducer& reducer) {
  return is_float(reducer.sample().type()) ? summarise_floats(reducer)
                                           : summarise_integers(reducer);
}

Statistics statistics(const Image& image, const StatisticsOptions& options) {
  Reducer reducer(kStatistics.name(), image, options.axes);
  const Summary summary = summarise(reducer);
  return {.min = reducer.result(summary.extremes.min),
          .max = reducer.result(summary.extremes.max),
          .mean = reducer.result(summary.mean),
          .std = reducer.result(summary.std),
          .sum = reducer.result(summary.sum),
          .count = reducer.result(summary.count)};
}

}  // namespace voxmill
