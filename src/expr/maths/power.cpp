#include "expr/maths/floats.hpp"
#include "voxmill/expr/maths.hpp"

namespace voxmill::expr {

Value pow(const Value& x, const Value& y) {
  // The exponential magnifies an error in y ln|x| by up to 700 times, hence the pairs.
  const Value base = abs(x);
  const Pair logarithm = fine_log(base);
  const Pair product = exact_product(y, logarithm.high);
  const Value general = fine_exp({product.high, fma(y, logarithm.low, product.low)});
  const Value magnitude = select((base == 1) | (y == 0), 1, general);

  const Value is_odd = abs(fma(trunc(y * 0.5), -2, y)) == 1;
  const Value is_complex = (x < 0) & (base < kInfinity) & (trunc(y) != y);
  return select(is_complex, kNan, select(is_odd, copysign(magnitude, x), magnitude));
}

Value hypot(const Value& x, const Value& y) {
  // Scaling by a power of two keeps the squares from overflowing and from vanishing.
  const Format format(x.type());
  const long double large = Format::power(format.bias / 3);
  const long double shrink = Format::power(-3 * format.bias / 4);
  const Value size = abs(x) + abs(y);
  const Value scale =
      select(size > large, shrink, select(size < 1 / large, 1 / shrink, constant(format.type, 1)));
  const Value a = x * scale;
  const Value b = y * scale;
  const Value has_infinity = (abs(x) == kInfinity) | (abs(y) == kInfinity);
  return select(has_infinity, kInfinity, sqrt(fma(a, a, b * b)) / scale);
}

}  // namespace voxmill::expr
