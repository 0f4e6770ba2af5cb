// Tests of one value, logic on masks and operations on bits.
#include "voxmill/filters/logic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "filters/voxelwise/step.hpp"
#include "filters/voxelwise/widening.hpp"
#include "voxmill/expr/maths.hpp"

namespace voxmill {
namespace {

using namespace voxelwise;

const Declaration kIsnan = declare("isnan", kLogic, "Gives the mask of NaN.", &isnan);
const Declaration kIsinf = declare("isinf", kLogic, "Gives the mask of infinities.", &isinf);
const Declaration kIsfinite =
    declare("isfinite", kLogic, "Gives the mask of what is neither NaN nor infinite.", &isfinite);
const Declaration kLogicalAnd =
    declare("logical_and", kLogic, "Gives the mask of where neither is zero.", &logical_and);
const Declaration kLogicalOr =
    declare("logical_or", kLogic, "Gives the mask of where either is not zero.", &logical_or);
const Declaration kLogicalXor =
    declare("logical_xor", kLogic, "Gives the mask of where just one is zero.", &logical_xor);
const Declaration kLogicalNot =
    declare("logical_not", kLogic, "Gives the mask of zeros.", &logical_not);
const Declaration kBitwiseAnd =
    declare("bitwise_and", kLogic, "Gives a & b, of masks or integers.", &bitwise_and);
const Declaration kBitwiseOr =
    declare("bitwise_or", kLogic, "Gives a | b, of masks or integers.", &bitwise_or);
const Declaration kBitwiseXor =
    declare("bitwise_xor", kLogic, "Gives a ^ b, of masks or integers.", &bitwise_xor);
const Declaration kInvert =
    declare("invert", kLogic, "Gives ~a: flips a mask, or each bit of an integer.", &invert);
const Declaration kLeftShift("left_shift", kLogic, "Gives a << count; integers widen.", &left_shift,
                             {input("a", "The integers."), input("count", "Bits, from 0 to 63.")});
const Declaration kRightShift("right_shift", kLogic, "Gives a >> count.", &right_shift,
                              {input("a", "The integers."), input("count", "Bits, from 0 to 63.")});

/// The mask of `test`, which gives `for_integers` for every integer.
Image tested(const Declaration& step, Value (*test)(const Value&), bool for_integers,
             const Operand& operand) {
  const auto rule = [=](const Term& a) {
    return is_float(a.type) ? test(a.value())
                            : expr::constant(PixelType::boolean, for_integers ? 1 : 0);
  };
  return evaluate(step, rule, operand);
}

Value is_infinite(const Value& x) { return abs(x) == expr::kInfinity; }

template <class Operation>
Value logical(const Term& a, const Term& b) {
  return Operation()(a.as(PixelType::boolean), b.as(PixelType::boolean));
}

void require_bits(const Declaration& step, std::string_view name, const Term& term) {
  if (!is_float(term.type)) return;
  throw TypeError(fmt::format("{}: {} is {}, but must be a mask or an integer", step.name(), name,
                              name_of(term.type)));
}

template <class Operation>
Image bitwise(const Declaration& step, const Operand& first, const Operand& second) {
  const auto rule = [&step](const Term& a, const Term& b) {
    require_bits(step, "a", a);
    require_bits(step, "b", b);
    const PixelType type = common_type({a, b});
    if (!range_of(type).holds(a.range | b.range)) {
      throw TypeError(
          fmt::format("{}: a is {} and b is {}, but no type holds both; convert one with astype",
                      step.name(), name_of(a.type), name_of(b.type)));
    }
    return Operation()(a.as(type), b.as(type));
  };
  return evaluate(step, rule, first, second);
}

void check_shift(const Declaration& step, const Term& a, int count) {
  require_bits(step, "a", a);
  if (count < 0 || count > 63) refuse(step.name(), "count", std::to_string(count), "from 0 to 63");
}

}  // namespace

Image isnan(const Operand& a) { return tested(kIsnan, expr::is_nan, false, a); }
Image isinf(const Operand& a) { return tested(kIsinf, is_infinite, false, a); }
Image isfinite(const Operand& a) { return tested(kIsfinite, expr::is_finite, true, a); }

Image logical_and(const Operand& a, const Operand& b) {
  return evaluate(kLogicalAnd, logical<std::bit_and<>>, a, b);
}

Image logical_or(const Operand& a, const Operand& b) {
  return evaluate(kLogicalOr, logical<std::bit_or<>>, a, b);
}

Image logical_xor(const Operand& a, const Operand& b) {
  return evaluate(kLogicalXor, logical<std::bit_xor<>>, a, b);
}

Image logical_not(const Operand& a) {
  return evaluate(
      kLogicalNot, [](const Term& term) { return !term.as(PixelType::boolean); }, a);
}

Image bitwise_and(const Operand& a, const Operand& b) {
  return bitwise<std::bit_and<>>(kBitwiseAnd, a, b);
}

Image bitwise_or(const Operand& a, const Operand& b) {
  return bitwise<std::bit_or<>>(kBitwiseOr, a, b);
}

Image bitwise_xor(const Operand& a, const Operand& b) {
  return bitwise<std::bit_xor<>>(kBitwiseXor, a, b);
}

Image invert(const Operand& a) {
  const auto rule = [](const Term& term) {
    require_bits(kInvert, "a", term);
    return term.type == PixelType::boolean ? !term.value() : ~term.value();
  };
  return evaluate(kInvert, rule, a);
}

Image left_shift(const Operand& a, int count) {
  const auto rule = [count](const Term& term) {
    check_shift(kLeftShift, term, count);
    const Term factor(std::uint64_t{1} << count, 0);
    return widened(outcomes(term.range, factor.range, std::multiplies<>()),
                   [&](const Reader& read) { return read(term) * read(factor); });
  };
  return evaluate(kLeftShift, rule, a);
}

Image right_shift(const Operand& a, int count) {
  const auto rule = [count](const Term& term) {
    check_shift(kRightShift, term, count);
    const PixelType type = integer_type_for(term.range);
    const int bits = 8 * size_of(type);
    if (count >= bits && !is_signed(type)) return expr::constant(type, 0);
    return term.as(type) >> expr::parameter(type, std::min(count, bits - 1));
  };
  return evaluate(kRightShift, rule, a);
}

}  // namespace voxmill
