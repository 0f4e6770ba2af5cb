#include "filters/reductions/spectrum.hpp"

#include "filters/reductions/bins.hpp"
#include "voxmill/expr/order.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill::reductions {
namespace {

/// Integers of 32 and 64 bits get 2 to this power bins.
constexpr int kWideBinBits = 18;

/// Every value of the type has a bin, which spares the pass for the extremes.
Spectrum narrow_spectrum(Reducer& reducer) {
  const PixelType type = reducer.sample().type();
  return {reducer.histogram(to_key(reducer.sample()), key_count(type)), [type](const Value& bin) {
            return from_key(reinterpret(bin, expr::key_type(type)), type);
          }};
}

/// Bins run from the least value on, and hold as small a power of two of values as reaches all.
Spectrum wide_spectrum(Reducer& reducer) {
  const PixelType type = reducer.sample().type();
  const Extremes extremes = finite_extremes(reducer);
  const Value origin = to_key(extremes.min);
  const Value span = to_key(extremes.max) - origin;
  const Value shift = bit_length(span >> kWideBinBits);

  const std::vector<Value> shared = reducer.share({origin, shift});
  const Value place = (to_key(reducer.sample()) - shared[0]) >> shared[1];
  return {reducer.histogram(reinterpret(place, PixelType::int32), 1 << kWideBinBits),
          [=](const Value& bin) {
            const Value next = convert(bin + 1, origin.type());
            return from_key(origin + min((next << shift) - 1, span), type);
          }};
}

Spectrum float_spectrum(Reducer& reducer, int count) {
  const Extremes extremes = finite_extremes(reducer);
  const Bins bins(extremes.min, extremes.max, count, reducer.sample().type());
  return {bins.counts(reducer), [=](const Value& bin) {
            const Value centre = bins.edge(bin) * 0.5 + bins.edge(bin + 1) * 0.5;
            return select(extremes.min < extremes.max, centre, extremes.min);
          }};
}

}  // namespace

Spectrum spectrum_of(Reducer& reducer, int bins) {
  const PixelType type = reducer.sample().type();
  if (is_float(type)) return float_spectrum(reducer, bins);
  return size_of(type) <= 2 ? narrow_spectrum(reducer) : wide_spectrum(reducer);
}

std::int64_t key_count(PixelType type) {
  return type == PixelType::boolean ? 2 : 1 << 8 * size_of(type);
}

std::vector<Image> running_moments(const Image& counts) {
  ImageInfo info = counts.info();
  info.axes.set(kY, true);
  info.shape[kY] = 2;
  const Value count = expr::input(0, PixelType::int64);
  const Image both = graph::scan(graph::map(
      std::move(info), {counts}, select(expr::index(kY) == 0, count, count * expr::index(kX))));
  return {graph::viewed(counts.info(), both, {}),
          graph::viewed(counts.info(), both, {.start = {0, 0, 1, 0, 0}})};
}

Splits::Splits(Reducer& reducer, const Image& counts) {
  const std::vector<Image> moments = running_moments(counts);
  const auto total = [&](const Image& row) {
    return reducer.read(column(row, counts.info().shape[kX] - 1));
  };
  const Value count = reducer.read(moments[0]);
  const Value moment = reducer.read(moments[1]);
  const Value whole_count = total(moments[0]);
  const Value whole_moment = total(moments[1]);
  lower = real(count);
  upper = real(whole_count - count);
  lower_mean = real(moment) / lower;
  upper_mean = real(whole_moment - moment) / upper;
  mean = real(whole_moment) / real(whole_count);
}

}  // namespace voxmill::reductions
