// The circular functions and their inverses.
#include <numbers>

#include "expr/maths/floats.hpp"
#include "voxmill/expr/maths.hpp"

namespace voxmill::expr {
namespace {

/// What `kHalfPi` still leaves out.
constexpr double kHalfPiRest = -0x1.f1976b7ed8fbcp-110;

/// x + x^3 P(x^2).
Value odd_series(const Polynomial& polynomial, const Value& x, const Value& square) {
  return fma(x * square, evaluate(polynomial, square), x);
}

/// An angle as quarter turns and a rest of about an eighth of a turn at most.
struct Angle {
  /// An integer of the float's size; only its two low bits count.
  Value quarters;
  /// Of the rest.
  Value sine;
  Value cosine;
};

/// Reduces x + `extra_quarters` pi / 2. It takes float64 to keep the digits of a float32 near a
/// large multiple of pi.
Angle reduced(const Value& x, int extra_quarters = 0) {
  const Format format(x.type());
  const Format wide(PixelType::float64);
  const Value angle = convert(x, wide.type);
  const long double rounder = wide.rounder() + extra_quarters;
  const Value sum = fma(angle, 2 * std::numbers::inv_pi, rounder);
  const Value n = sum - rounder;
  Value rest = fma(n, -kHalfPi.low, fma(n, -kHalfPi.high, angle));
  if (format.type == wide.type) rest = fma(n, -kHalfPiRest, rest);

  const Value r = select(abs(x) <= kLargestAngle, convert(rest, format.type), kNan);
  const Value z = r * r;
  return {reinterpret(reinterpret(sum, wide.bits), format.bits), odd_series(kSin, r, z),
          fma(z, evaluate(kCos, z), 1)};
}

Value sine_of(const Angle& angle) {
  const Value value = select((angle.quarters & 1) == 0, angle.sine, angle.cosine);
  return select((angle.quarters & 2) == 0, value, -value);
}

/// The series turn -0 into +0.
Value keeping_zero(const Value& x, const Value& result) { return select(x == 0, x, result); }

/// `quarters` pi / 2 - x.
Value short_of(int quarters, const Value& x) {
  const Pair turn = kHalfPi.in(x.type(), quarters);
  return turn.high - (x - turn.low);
}

/// arcsin|x| where |x| is at most a half, and elsewhere arccos|x|.
struct Arc {
  Value is_sine;
  Value angle;
};

Arc arc_of(const Value& x) {
  // arccos(a) = 2 arcsin(sqrt((1 - a) / 2)).
  const Value a = abs(x);
  const Value is_sine = a <= 0.5;
  const Value z = select(is_sine, a * a, fma(a, -0.5, 0.5));
  const Value angle = odd_series(kArcsin, select(is_sine, a, sqrt(z)), z);
  return {is_sine, select(is_sine, angle, angle + angle)};
}

/// The angle in the first quadrant whose tangent, or where `is_steep` cotangent, is `ratio`.
Value first_quadrant(const Value& ratio, const Value& is_steep) {
  const Value angle = odd_series(kArctan, ratio, ratio * ratio);
  return select(is_steep, short_of(1, angle), angle);
}

}  // namespace

Value sin(const Value& x) { return keeping_zero(x, sine_of(reduced(x))); }
Value cos(const Value& x) { return sine_of(reduced(x, 1)); }

Value tan(const Value& x) {
  const auto [quarters, sine, cosine] = reduced(x);
  const Value is_even = (quarters & 1) == 0;
  return keeping_zero(x, select(is_even, sine, -cosine) / select(is_even, cosine, sine));
}

Value asin(const Value& x) {
  const auto [is_sine, angle] = arc_of(x);
  return copysign(select(is_sine, angle, short_of(1, angle)), x);
}

Value acos(const Value& x) {
  const auto [is_sine, angle] = arc_of(x);
  return select(is_sine, short_of(1, copysign(angle, x)), select(x < 0, short_of(2, angle), angle));
}

Value atan(const Value& x) {
  const Value a = abs(x);
  const Value is_steep = a > 1;
  return copysign(first_quadrant(select(is_steep, 1 / a, a), is_steep), x);
}

Value atan2(const Value& y, const Value& x) {
  const Value rise = abs(y);
  const Value run = abs(x);
  const Value is_steep = rise > run;
  const Value quotient = select(is_steep, run, rise) / select(is_steep, rise, run);
  // Two zeros or two infinities have no quotient, but do have a direction.
  const Value ratio = select(rise == run, select(rise == 0, rise, 1), quotient);
  const Value angle = first_quadrant(ratio, is_steep);
  const Value points_left = reinterpret(x, Format(x.type()).bits) < 0;
  return copysign(select(points_left, short_of(2, angle), angle), y);
}

}  // namespace voxmill::expr
