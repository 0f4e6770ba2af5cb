#include "filters/reductions/spectrum.hpp"

#include "filters/reductions/bins.hpp"
#include "voxmill/expr/order.hpp"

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

}  // namespace voxmill::reductions
