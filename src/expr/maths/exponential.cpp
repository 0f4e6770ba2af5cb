// Exponentials and the hyperbolic functions: e^x = 2^n e^r, with a whole n and a small r.
#include <numbers>

#include "expr/maths/floats.hpp"
#include "voxmill/expr/maths.hpp"

namespace voxmill::expr {
namespace {

using std::numbers::ln2;
using std::numbers::log2e;

/// The whole number n nearest to `x * factor`.
struct Whole {
  Value value;
  /// An integer whose low bits are n + `offset`.
  Value bits;
};

Whole nearest_whole(const Value& x, double factor, int offset) {
  const Format format(x.type());
  const long double rounder = format.rounder() + offset;
  const Value sum = fma(x, factor, rounder);
  return {sum - rounder, reinterpret(sum, format.bits)};
}

Value clamped(const Value& x, double low, double high) { return min(max(x, low), high); }

/// Powers of two beyond this one, either way, are infinite or zero.
int exponent_limit(const Format& format) { return format.bias + format.fraction_bits + 3; }

/// The offset that `scaled` expects in n.
int twice_bias(const Value& x) { return 2 * Format(x.type()).bias; }

/// x 2^n in two steps, because 2^n itself may not be a normal number.
Value scaled(const Value& x, const Whole& n) {
  const Format format(x.type());
  const Value half = n.bits >> 1;
  return x * format.from_exponent(half) * format.from_exponent(n.bits - half);
}

/// x - n ln(2).
Value residue(const Value& x, const Whole& n) {
  const Pair step = kLn2.in(x.type(), -1);
  return fma(n.value, step.low, fma(n.value, step.high, x));
}

Value small_exp(const Value& r) { return fma(fma(evaluate(kExp, r), r, 1), r, 1); }

/// (e^x - 1) / 4, which stays finite for as long as sinh and cosh do. `x` is at least -64.
Value quarter_expm1(const Value& x) {
  const Format format(x.type());
  const Value bounded = min(x, (format.bias + 2.25) * ln2);
  const Whole n = nearest_whole(bounded, log2e, format.bias - 2);
  const Value r = residue(bounded, n);
  const Value scale = format.from_exponent(n.bits);
  return fma(scale, fma(r * r, evaluate(kExp, r), r), scale - 0.25);
}

/// For functions that leave 0 with slope 1: a quarter of a denormal would lose digits.
Value unless_tiny(const Value& x, const Value& result) {
  return select(abs(x) < 0x1p-60, x, result);
}

}  // namespace

Value exp(const Value& x) {
  const double limit = exponent_limit(Format(x.type())) * ln2;
  const Value bounded = clamped(x, -limit, limit);
  const Whole n = nearest_whole(bounded, log2e, twice_bias(x));
  return scaled(small_exp(residue(bounded, n)), n);
}

Value exp2(const Value& x) {
  const double limit = exponent_limit(Format(x.type()));
  const Value bounded = clamped(x, -limit, limit);
  const Whole n = nearest_whole(bounded, 1, twice_bias(x));
  return scaled(small_exp((bounded - n.value) * ln2), n);
}

Value fine_exp(const Pair& x) {
  const double limit = exponent_limit(Format(x.high.type())) * ln2;
  const Value bounded = clamped(x.high, -limit, limit);
  const Whole n = nearest_whole(bounded, log2e, twice_bias(bounded));
  const Pair step = kLn2.in(bounded.type(), -1);
  const Value r = fma(n.value, step.high, bounded);
  const Value r_low = fma(n.value, step.low, select(bounded == x.high, x.low, 0));
  // Only the last sum rounds by much, so a result that the type holds comes out exactly.
  const Pair head = exact_sum(constant(r.type(), 1), r);
  const Value tail = fma(r * r, evaluate(kExp, r), head.low);
  return scaled(head.high + fma(head.high + tail, r_low, tail), n);
}

Value expm1(const Value& x) { return unless_tiny(x, 4 * quarter_expm1(max(x, -64))); }

Value sinh(const Value& x) {
  const Value q = quarter_expm1(abs(x));
  return unless_tiny(x, copysign(fma(q, 2, 0.5 * (q / (q + 0.25))), x));
}

Value cosh(const Value& x) {
  const Value quarter = quarter_expm1(abs(x)) + 0.25;
  return fma(quarter, 2, 0.125 / quarter);
}

Value tanh(const Value& x) {
  const Value q = quarter_expm1(2 * abs(x));
  return unless_tiny(x, copysign(q / (q + 0.5), x));
}

}  // namespace voxmill::expr
