// Quotients and remainders.
#include <algorithm>
#include <cmath>

#include "filters/voxelwise/step.hpp"
#include "filters/voxelwise/widening.hpp"
#include "voxmill/expr/maths.hpp"
#include "voxmill/filters/arithmetic.hpp"

namespace voxmill {
namespace {

using namespace voxelwise;
using expr::kNan;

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
  return select(abs(rest) < abs(b), result, kNan);
}

struct Division {
  Value quotient;
  Value remainder;
};

PixelType quotient_type(const Range& a, const Range& b) {
  const auto quotient = [](long double x, long double y) { return y == 0 ? 0 : std::floor(x / y); };
  return integer_type_for(outcomes(a, b, quotient));
}

PixelType remainder_type(const Range& a, const Range& b) {
  Range range{std::min(b.low + 1, 0.0L), std::max(b.high - 1, 0.0L)};
  if (a.low >= 0) range.high = std::min(range.high, a.high);
  return integer_type_for(range);
}

/// Floats with digits to spare divide integers exactly, and far faster than integer division does.
Division through_floats(const Term& a, const Term& b, PixelType type) {
  const Value dividend = a.as(type);
  const Value divisor = b.as(type);
  // Dividing by zero then gives NaN throughout, which converts to 0.
  const Value quotient = floor(dividend / select(divisor == 0, kNan, divisor));
  return {convert(quotient, quotient_type(a.range, b.range)),
          convert(fma(quotient, -divisor, dividend), remainder_type(a.range, b.range))};
}

Value is_negative(const Term& term) {
  if (!term.number && term.range.low < 0) return term.value() < 0;
  return expr::parameter(PixelType::boolean, term.range.low < 0 ? 1 : 0);
}

/// Saturates.
Value with_sign(const Value& magnitude, const Value& negative, PixelType type) {
  Value positive = convert(magnitude, type);
  if (!is_signed(type)) return positive;
  return select(negative, -reinterpret(min(magnitude, -range_of(type).low), type), positive);
}

/// Magnitudes serve any mix of 64-bit types.
Division through_magnitudes(const Term& a, const Term& b) {
  const Value dividend = a.magnitude(PixelType::uint64);
  const Value divisor = b.magnitude(PixelType::uint64);
  const Value quotient = dividend / divisor;
  const Value rest = select(divisor == 0, 0, dividend - quotient * divisor);
  const Value signs_differ = is_negative(a) ^ is_negative(b);
  const Value rounds_away = signs_differ & (rest != 0);
  return {with_sign(select(rounds_away, quotient + 1, quotient), signs_differ,
                    quotient_type(a.range, b.range)),
          with_sign(select(rounds_away, divisor - rest, rest), is_negative(b),
                    remainder_type(a.range, b.range))};
}

Division floored(const Term& a, const Term& b) {
  if (any_float({a, b})) {
    const PixelType type = float_type({a, b});
    return {float_quotient(a.as(type), b.as(type)), float_remainder(a.as(type), b.as(type))};
  }
  const Range operands = a.range | b.range;
  if (Range{-0x1p23, 0x1p23}.holds(operands)) return through_floats(a, b, PixelType::float32);
  if (Range{-0x1p52, 0x1p52}.holds(operands)) return through_floats(a, b, PixelType::float64);
  return through_magnitudes(a, b);
}

Value true_quotient(const Term& a, const Term& b) {
  const PixelType type = float_type({a, b});
  return a.as(type) / b.as(type);
}

Value floored_quotient(const Term& a, const Term& b) { return floored(a, b).quotient; }
Value floored_remainder(const Term& a, const Term& b) { return floored(a, b).remainder; }

}  // namespace

Image divide(const Operand& a, const Operand& b) { return evaluate(kDivide, true_quotient, a, b); }

Image floor_divide(const Operand& a, const Operand& b) {
  return evaluate(kFloorDivide, floored_quotient, a, b);
}

Image remainder(const Operand& a, const Operand& b) {
  return evaluate(kRemainder, floored_remainder, a, b);
}

}  // namespace voxmill
