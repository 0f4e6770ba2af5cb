#include "expr/maths/floats.hpp"

#include <cmath>
#include <string>

#include "voxmill/core/error.hpp"
#include "voxmill/expr/maths.hpp"

namespace voxmill::expr {

Format::Format(PixelType float_type)
    : type(float_type),
      bits(integer_type(size_of(type), true)),
      fraction_bits(type == PixelType::float32 ? 23 : 52),
      bias(type == PixelType::float32 ? 127 : 1023) {
  if (!is_float(type)) {
    throw TypeError("a maths function takes a float, not " + std::string(name_of(type)));
  }
}

long double Format::power(int exponent) { return std::ldexp(1.0L, exponent); }

Value Format::from_exponent(const Value& field) const {
  return reinterpret(field << fraction_bits, type);
}

Value evaluate(const Polynomial& polynomial, const Value& x) {
  const auto& terms = x.type() == PixelType::float32 ? polynomial.float32 : polynomial.float64;
  Value sum = *terms.begin();
  for (const double term : std::span(terms).subspan(1)) sum = fma(sum, x, term);
  return sum;
}

Pair Constant::in(PixelType type, double factor) const {
  const double rounded = type == PixelType::float32 ? static_cast<float>(high) : high;
  return {constant(type, factor * rounded), constant(type, factor * (high - rounded + low))};
}

Pair exact_sum(const Value& a, const Value& b) {
  const Value sum = a + b;
  return {sum, (a - sum) + b};
}

Pair exact_product(const Value& a, const Value& b) {
  const Value product = a * b;
  return {product, fma(a, b, -product)};
}

Value is_finite(const Value& x) { return abs(x) < kInfinity; }

Value copysign(const Value& magnitude, const Value& sign) {
  const Format format(sign.type());
  const Value sign_bit =
      reinterpret(sign, format.bits) & -Format::power(8 * size_of(format.type) - 1);
  return reinterpret(reinterpret(abs(magnitude), format.bits) | sign_bit, format.type);
}

}  // namespace voxmill::expr
