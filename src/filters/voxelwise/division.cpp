// Quotients and remainders.
#include <algorithm>
#include <cmath>
#include <limits>

#include "filters/voxelwise/step.hpp"
#include "filters/voxelwise/widening.hpp"
#include "voxmill/expr/maths.hpp"
#include "voxmill/filters/arithmetic.hpp"

namespace voxmill {
namespace {

using namespace voxelwise;

const Declaration kDivide = declare("divide", kArithmetic, "Gives a / b as a float.", &divide);
const Declaration kFloorDivide = declare(
    "floor_divide", kArithmetic,
    "Gives a // b, the quotient rounded down.\nAn integer divided by 0 gives 0.", &floor_divide);
const Declaration kRemainder =
    declare("remainder", kArithmetic,
            "Gives a % b, which has the sign of b.\nAn integer divided by 0 leaves 0.", &remainder);

/// Whether `rest` is not zero and lies on the other side of it than `b`.
Value opposes(const Value& rest, const Value& b) { return select(b<0, rest> 0, rest < 0); }

Value float_quotient(const Value& a, const Value& b) {
  // Rounding can lift a / b to the next whole number, which the exact residue shows.
  const Value quotient = floor(a / b);
  const Value rest = select(quotient == 0, a, fma(quotient, -b, a));
  return select(opposes(rest, b), quotient - 1, quotient);
}

Value float_remainder(const Value& a, const Value& b) {
  // Each round is exact, and takes as many bits off the quotient as the type has digits.
  constexpr int kRounds = 3;
  Value rest = a;
  for (int round = 0; round < kRounds; ++round) rest = fma(trunc(rest / b), -b, rest);
  rest = select(abs(a) < abs(b), a, rest);
  const Value result = copysign(select(opposes(rest, b), rest + b, rest), b);
  return select(abs(rest) < abs(b), result, std::numeric_limits<double>::quiet_NaN());
}

/// Divides integers by their magnitudes, which serves any mix of types.
class IntegerDivision {
 public:
  IntegerDivision(const Term& a, const Term& b)
      : a_(a),
        b_(b),
        type_(integer_type(std::max(magnitude_bytes(a), magnitude_bytes(b)), false)),
        dividend_(a.magnitude(type_)),
        divisor_(b.magnitude(type_)),
        quotient_(dividend_ / divisor_),
        rest_(select(divisor_ == 0, 0, dividend_ - quotient_ * divisor_)) {}

  Value quotient() const {
    const PixelType type =
        integer_type_for(outcomes(a_.range, b_.range, [](long double x, long double y) {
          return y == 0 ? 0 : std::floor(x / y);
        }));
    if (!has_signs()) return convert(quotient_, type);
    return with_sign(quotient_ + convert(rounds_away(), type_), signs_differ(), type);
  }

  Value remainder() const {
    Range range{std::min(b_.range.low + 1, 0.0L), std::max(b_.range.high - 1, 0.0L)};
    if (a_.range.low >= 0) range.high = std::min(range.high, a_.range.high);
    const PixelType type = integer_type_for(range);
    if (!has_signs()) return convert(rest_, type);
    return with_sign(select(rounds_away(), divisor_ - rest_, rest_), is_negative(b_), type);
  }

 private:
  static int magnitude_bytes(const Term& term) {
    return size_of(integer_type_for({0, std::max(-term.range.low, term.range.high)}));
  }
  static Value is_negative(const Term& term) {
    if (term.number || term.range.low >= 0) {
      return expr::constant(PixelType::boolean, term.range.low < 0 ? 1 : 0);
    }
    return term.value() < 0;
  }
  static Value with_sign(const Value& magnitude, const Value& negative, PixelType type) {
    Value positive = convert(magnitude, type);
    if (!is_signed(type)) return positive;
    const PixelType bits = integer_type(size_of(type), false);
    const Value bounded = min(convert(magnitude, bits), -range_of(type).low);
    return select(negative, -reinterpret(bounded, type), positive);
  }

  bool has_signs() const { return a_.range.low < 0 || b_.range.low < 0; }
  Value signs_differ() const { return is_negative(a_) ^ is_negative(b_); }
  /// Whether rounding down takes the quotient away from zero.
  Value rounds_away() const { return signs_differ() & (rest_ != 0); }

  Term a_;
  Term b_;
  PixelType type_;
  Value dividend_;
  Value divisor_;
  Value quotient_;
  Value rest_;
};

Value true_quotient(const Term& a, const Term& b) {
  const PixelType type = float_type({a, b});
  return a.as(type) / b.as(type);
}

Value floored_quotient(const Term& a, const Term& b) {
  if (!any_float({a, b})) return IntegerDivision(a, b).quotient();
  const PixelType type = float_type({a, b});
  return float_quotient(a.as(type), b.as(type));
}

Value floored_remainder(const Term& a, const Term& b) {
  if (!any_float({a, b})) return IntegerDivision(a, b).remainder();
  const PixelType type = float_type({a, b});
  return float_remainder(a.as(type), b.as(type));
}

}  // namespace

Image divide(const Operand& a, const Operand& b) { return evaluate(kDivide, true_quotient, a, b); }

Image floor_divide(const Operand& a, const Operand& b) {
  return evaluate(kFloorDivide, floored_quotient, a, b);
}

Image remainder(const Operand& a, const Operand& b) {
  return evaluate(kRemainder, floored_remainder, a, b);
}

}  // namespace voxmill
