// Steps that give one of their operands at each voxel.
#include <algorithm>

#include "filters/voxelwise/step.hpp"
#include "voxmill/filters/arithmetic.hpp"

namespace voxmill {
namespace {

using namespace voxelwise;

const Declaration kMinimum =
    declare("minimum", kArithmetic, "Gives the lesser of a and b, or NaN if either is.", &minimum);
const Declaration kMaximum =
    declare("maximum", kArithmetic, "Gives the greater of a and b, or NaN if either is.", &maximum);
const Declaration kClip("clip", kArithmetic, "Limits values to a range.", &clip,
                        {input("a", "What to limit."), input("min", "The lowest value to give."),
                         input("max", "The highest value to give.")});
const Declaration kWhere("where", kArithmetic, "Gives a where a condition holds, else b.", &where,
                         {input("condition", "Holds wherever it is not zero."),
                          input("a", "The value where it holds."),
                          input("b", "The value elsewhere.")});

/// Labels stay labels among other labels and numbers.
bool are_labels(Terms terms) {
  return std::ranges::any_of(terms, &Term::labels) &&
         std::ranges::all_of(terms, [](const Term& term) { return term.labels || term.number; });
}

/// The common type, for a result that is at least `lowest`. No type holds both uint64 and negative
/// values, but saturation keeps their order, so it is enough to hold the result.
PixelType type_from(long double lowest, Terms terms) {
  const PixelType type = common_type(terms);
  const bool has_uint64 = std::ranges::any_of(
      terms, [](const Term& term) { return term.range.high > range_of(PixelType::int64).high; });
  return type == PixelType::int64 && has_uint64 && lowest >= 0 ? PixelType::uint64 : type;
}

Outcome lesser(const Term& a, const Term& b) {
  const PixelType type = common_type({a, b});
  return {min(a.as(type), b.as(type)), are_labels({a, b})};
}

Outcome larger(const Term& a, const Term& b) {
  const PixelType type = type_from(std::max(a.range.low, b.range.low), {a, b});
  return {max(a.as(type), b.as(type)), are_labels({a, b})};
}

Outcome clipped(const Term& a, const Term& low, const Term& high) {
  const long double lowest = std::min(std::max(a.range.low, low.range.low), high.range.low);
  const PixelType type = type_from(lowest, {a, low, high});
  return {min(max(a.as(type), low.as(type)), high.as(type)), are_labels({a, low, high})};
}

Outcome chosen(const Term& condition, const Term& a, const Term& b) {
  const PixelType type = common_type({a, b});
  return {select(condition.as(PixelType::boolean), a.as(type), b.as(type)), are_labels({a, b})};
}

}  // namespace

Image minimum(const Operand& a, const Operand& b) { return evaluate(kMinimum, lesser, a, b); }
Image maximum(const Operand& a, const Operand& b) { return evaluate(kMaximum, larger, a, b); }

Image clip(const Operand& a, const Operand& min, const Operand& max) {
  const auto low = number_of(min);
  const auto high = number_of(max);
  if (low && high && *low > *high) {
    refuse(kClip.name(), "min", text_of(min), "at most max, which is " + text_of(max));
  }
  return evaluate(kClip, clipped, a, min, max);
}

Image where(const Operand& condition, const Operand& a, const Operand& b) {
  return evaluate(kWhere, chosen, condition, a, b);
}

}  // namespace voxmill
