// What the maths functions share: the layout of floats, polynomials and sums of two floats.
#pragma once

#include "expr/maths/polynomials.hpp"
#include "voxmill/expr/maths.hpp"

namespace voxmill::expr {

/// The layout of a float type.
struct Format {
  /// Refuses any other type.
  explicit Format(PixelType float_type);

  /// 2^exponent, which may be out of the type's range.
  static long double power(int exponent);
  /// The float 2^(field - bias). Only the bits of `field` that an exponent has count.
  Value from_exponent(const Value& field) const;
  /// Adding this to a small float rounds it to a whole number, which the sum's low bits then hold.
  long double rounder() const { return 3 * power(fraction_bits - 1); }

  PixelType type;
  /// The signed integer of the same size.
  PixelType bits;
  int fraction_bits;
  int bias;
};

Value evaluate(const Polynomial& polynomial, const Value& x);

/// A number to twice the digits of its type: `low` is what `high` leaves out.
struct Pair {
  Value high;
  Value low;
};

/// A constant to twice the digits of a double.
struct Constant {
  double high;
  double low;

  /// The constant times `factor`, a power of two of either sign.
  Pair in(PixelType type, double factor = 1) const;
};

inline constexpr Constant kLn2{0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
inline constexpr Constant kHalfPi{0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54};

/// a + b without error, where `a` is zero or has the larger exponent.
Pair exact_sum(const Value& a, const Value& b);
Pair exact_product(const Value& a, const Value& b);

/// e^x and the logarithm with the digits that a power needs.
Value fine_exp(const Pair& x);
Pair fine_log(const Value& x);

}  // namespace voxmill::expr
