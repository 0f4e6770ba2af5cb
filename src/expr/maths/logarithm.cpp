// Logarithms: x = 2^e (1 + f) with 1 + f near 1, and ln(1 + f) = 2 atanh(s) for s = f / (2 + f).
#include <numbers>

#include "expr/maths/floats.hpp"
#include "voxmill/expr/maths.hpp"

namespace voxmill::expr {
namespace {

constexpr Constant kThird{0x1.5555555555555p-2, 0x1.5555555555555p-56};
constexpr Constant kLog10Of2{0x1.34413509f79ffp-2, -0x1.9dc1da994fd21p-59};

struct Split {
  Value e;
  /// 1 + f lies between sqrt(1/2) and sqrt(2).
  Value f;
};

/// For a positive, finite `x`.
Split split(const Value& x) {
  const Format format(x.type());
  const int shift = format.fraction_bits;
  const Value is_denormal = x < Format::power(1 - format.bias);
  const Value bits = reinterpret(select(is_denormal, x * Format::power(shift), x), format.bits);
  const Value exponent = (bits - sample_bits(format.type, std::numbers::sqrt2 / 2)) >> shift;
  const Value e = convert(exponent, format.type);
  return {select(is_denormal, e - shift, e),
          reinterpret(bits - (exponent << shift), format.type) - 1};
}

/// ln(1 + f). As 2 s = f - s f, the exact f leads and only a small correction is rounded.
Value small_log(const Value& f) {
  const Value s = f / (f + 2);
  const Value z = s * s;
  return fma(s, z * evaluate(kLog, z) - f, f);
}

/// e * `step` + `rest`.
Value plus_steps(const Value& e, const Constant& step, const Value& rest) {
  const Pair parts = step.in(e.type());
  return fma(e, parts.high, fma(e, parts.low, rest));
}

/// `result` where `x` is positive and finite, else the logarithm's special value.
Value within_domain(const Value& x, const Value& result) {
  const Value outside = select(x == 0, constant(x.type(), -kInfinity), kNan);
  return select(x > 0, select(x < kInfinity, result, x), outside);
}

}  // namespace

Value log(const Value& x) {
  const auto [e, f] = split(x);
  return within_domain(x, plus_steps(e, kLn2, small_log(f)));
}

Value log2(const Value& x) {
  const auto [e, f] = split(x);
  return within_domain(x, fma(small_log(f), std::numbers::log2e, e));
}

Value log10(const Value& x) {
  const auto [e, f] = split(x);
  return within_domain(x, plus_steps(e, kLog10Of2, small_log(f) * std::numbers::log10e));
}

Value log1p(const Value& x) {
  const Value sum = x + 1;
  const Value lost = (x - (sum - 1)) / sum;
  const auto [e, f] = split(sum);
  return select(sum == 1, x, within_domain(sum, plus_steps(e, kLn2, small_log(f) + lost)));
}

Pair fine_log(const Value& x) {
  const auto [e, f] = split(x);
  const Value reciprocal = 1 / (f + 2);
  const Value s = f * reciprocal;
  const Value s_low = fma(-s, f, fma(s, -2, f)) * reciprocal;

  // atanh(s) = s + s^3 (1/3 + s^2 P(s^2)); its slope, 1 + s^2 + s^4 + ..., carries s_low in.
  const Pair square = exact_product(s, s);
  const Pair cube = exact_product(square.high, s);
  const Value z = square.high;
  const Pair third = kThird.in(x.type());
  const Pair factor = exact_sum(third.high, fma(z, evaluate(kFineLog, z), third.low));
  const Pair tail = exact_product(cube.high, factor.high);
  const Pair atanh = exact_sum(s, tail.high);
  Value low = fma(s_low, fma(z, z, z), s_low) + tail.low;
  low = fma(fma(square.low, s, cube.low), factor.high, fma(cube.high, factor.low, low));

  const Pair ln2 = kLn2.in(x.type());
  const Pair steps = exact_product(e, ln2.high);
  const Pair sum = exact_sum(steps.high, 2 * atanh.high);
  return {within_domain(x, sum.high),
          fma(low + atanh.low, 2, fma(e, ln2.low, steps.low) + sum.low)};
}

}  // namespace voxmill::expr
