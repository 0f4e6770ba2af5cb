// Powers: by multiplying wherever the exponent allows it.
#include <cmath>

#include "filters/voxelwise/step.hpp"
#include "filters/voxelwise/widening.hpp"
#include "voxmill/expr/maths.hpp"
#include "voxmill/filters/arithmetic.hpp"

namespace voxmill {
namespace {

using namespace voxelwise;

const Declaration kPower =
    declare("power", kArithmetic,
            "Gives a ** b.\nThe result is an integer, widened, where a is one and b is one that "
            "cannot be negative.",
            &power);

/// From this exponent on, every base but -1, 0 and 1 saturates, so only its parity matters.
constexpr int kSaturatingExponent = 64;

int bounded_exponent(long double exponent) {
  if (exponent < kSaturatingExponent) return static_cast<int>(exponent);
  return kSaturatingExponent + static_cast<int>(static_cast<std::uint64_t>(exponent) % 2);
}

/// By repeated squaring; `exponent` is at least 1.
template <class T>
T raised(const T& base, int exponent) {
  if (exponent == 1) return base;
  const T root = raised(base, exponent / 2);
  return exponent % 2 == 0 ? root * root : root * root * base;
}

/// The same for an exponent that is an unsigned image.
Value raised_by_voxel(Value base, const Term& exponent) {
  const Value given = exponent.as(integer_type(size_of(exponent.type), false));
  const Value bits = convert(min(given, (given & 1) | kSaturatingExponent), PixelType::uint8);
  Value result = select((bits & 1) == 0, 1, base);
  for (int bit = 2; bit <= kSaturatingExponent; bit *= 2) {
    base = base * base;
    result = select((bits & bit) == 0, result, result * base);
  }
  return result;
}

Value integer_power(const Term& a, const Term& b) {
  const Range range = outcomes(a.range, b.range, [](long double base, long double exponent) {
    return exponent == 0 ? 1 : raised(base, bounded_exponent(exponent));
  });
  if (b.number == 0) return expr::constant(integer_type_for(range), 1);
  return widened(range, [&](const Reader& read) {
    return b.number ? raised(read(a), bounded_exponent(*b.number)) : raised_by_voxel(read(a), b);
  });
}

/// Where that is about as accurate as `pow`: for few factors, or for float32 worked in float64.
std::optional<Value> by_multiplying(const Value& base, long double exponent) {
  constexpr int kLargest = 64;
  if (exponent == 1 || exponent == 2) return raised(base, static_cast<int>(exponent));
  if (exponent == -1) return 1 / base;
  if (base.type() == PixelType::float64) {
    if (exponent == 3 || exponent == 4) return raised(base, static_cast<int>(exponent));
    return std::nullopt;
  }
  if (exponent != std::trunc(exponent) || exponent == 0 || std::abs(exponent) > kLargest) {
    return std::nullopt;
  }
  const Value product =
      raised(convert(base, PixelType::float64), std::abs(static_cast<int>(exponent)));
  return convert(exponent < 0 ? 1 / product : product, base.type());
}

Value any_power(const Term& a, const Term& b) {
  if (!any_float({a, b}) && b.range.low >= 0) return integer_power(a, b);
  const PixelType type = float_type({a, b});
  const Value base = a.as(type);
  if (b.number == 0.5) return sqrt(base);
  const auto product = b.number ? by_multiplying(base, *b.number) : std::nullopt;
  return product ? *product : pow(base, b.as(type));
}

}  // namespace

Image power(const Operand& a, const Operand& b) { return evaluate(kPower, any_power, a, b); }

}  // namespace voxmill
