#include "filters/voxelwise/widening.hpp"

#include <algorithm>

namespace voxmill::voxelwise {
namespace {

std::array<long double, 6> landmarks(const Range& range) {
  std::array<long double, 6> points{range.low, range.high - 1, range.high, -1, 0, 1};
  for (long double& point : points) point = std::clamp(point, range.low, range.high);
  return points;
}

}  // namespace

Range outcomes(const Range& a, const Range& b,
               const std::function<long double(long double, long double)>& operation) {
  const long double first = operation(a.low, b.low);
  Range range{first, first};
  const auto seconds = landmarks(b);
  for (const long double x : landmarks(a)) {
    for (const long double y : seconds) {
      const long double result = operation(x, y);
      range = range | Range{result, result};
    }
  }
  return range;
}

Value saturated(const Value& wrapped, const Value& estimate) {
  // Wrapping moves a result by a multiple of 2^64, far more than the estimate can be off.
  const Value fits = abs(estimate - convert(wrapped, PixelType::float64)) < 0x1p62;
  const Range limits = range_of(wrapped.type());
  const Value highest = expr::constant(wrapped.type(), limits.high);
  return select(fits, wrapped,
                limits.low < 0 ? select(estimate < 0, limits.low, highest) : highest);
}

Value widened(const Range& range, const std::function<Value(const Reader&)>& formula) {
  const PixelType type = integer_type_for(range);
  Value wrapped = formula([type](const Term& term) { return term.wrapped(type); });
  if (range_of(type).holds(range)) return wrapped;
  return saturated(wrapped, formula([](const Term& term) { return term.as(PixelType::float64); }));
}

}  // namespace voxmill::voxelwise
