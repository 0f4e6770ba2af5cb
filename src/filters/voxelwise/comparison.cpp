// Comparisons that are exact whatever the types.
#include <cmath>

#include "filters/voxelwise/step.hpp"
#include "voxmill/filters/logic.hpp"

namespace voxmill {
namespace {

using namespace voxelwise;

const Declaration kEqual = declare("equal", kLogic, "Gives the mask of a == b.", &equal);
const Declaration kNotEqual = declare("not_equal", kLogic, "Gives the mask of a != b.", &not_equal);
const Declaration kLess = declare("less", kLogic, "Gives the mask of a < b.", &less);
const Declaration kLessEqual =
    declare("less_equal", kLogic, "Gives the mask of a <= b.", &less_equal);
const Declaration kGreater = declare("greater", kLogic, "Gives the mask of a > b.", &greater);
const Declaration kGreaterEqual =
    declare("greater_equal", kLogic, "Gives the mask of a >= b.", &greater_equal);

enum class Relation : std::uint8_t { equal, less, less_equal, greater, greater_equal };

template <class T>
auto holds(const T& a, Relation relation, const T& b) {
  if (relation == Relation::less) return a < b;
  if (relation == Relation::less_equal) return a <= b;
  if (relation == Relation::greater) return a > b;
  if (relation == Relation::greater_equal) return a >= b;
  return a == b;
}

Relation mirrored(Relation relation) {
  constexpr std::array kMirrors{Relation::equal, Relation::greater, Relation::greater_equal,
                                Relation::less, Relation::less_equal};
  return kMirrors[static_cast<std::size_t>(relation)];
}

Value always(bool truth) { return expr::parameter(PixelType::boolean, truth ? 1 : 0); }

/// Stays in the image's type, by moving the number to the whole one that has the same effect.
Value integer_against_number(const Term& a, Relation relation, long double number) {
  const bool up = relation == Relation::less || relation == Relation::greater_equal;
  const long double whole = up ? std::ceil(number) : std::floor(number);
  if (relation == Relation::equal && whole != number) return always(false);
  if (!a.range.holds({whole, whole})) return always(holds(a.range.low, relation, whole));
  const PixelType type = integer_type_for(a.range);
  return holds(a.as(type), relation, expr::parameter(type, whole));
}

/// For 64-bit integers against what shares no type with them. Rounding to float64 keeps the order,
/// so it decides all but ties, and those lie in the range of `integers`.
Value beyond_one_type(const Term& a, Relation relation, const Term& b, PixelType integers) {
  // The largest integers would round up and out of that range.
  const double top = std::nextafter(static_cast<double>(range_of(integers).high), 0.0);
  const auto rounded = [top](const Term& term) {
    const Value value = term.as(PixelType::float64);
    return is_float(term.type) ? value : min(value, top);
  };
  const Value x = rounded(a);
  const Value y = rounded(b);
  return select(x == y, holds(a.as(integers), relation, b.as(integers)), holds(x, relation, y));
}

Value compared(const Term& a, Relation relation, const Term& b) {
  if (a.number && b.number) return always(holds(*a.number, relation, *b.number));
  if (a.number) return compared(b, mirrored(relation), a);
  if (b.number && !is_float(a.type)) return integer_against_number(a, relation, *b.number);

  PixelType type = common_type({a, b});
  for (const PixelType wide : {PixelType::uint64, PixelType::int64}) {
    const bool is_lost = (a.type == wide || b.type == wide) && type != wide;
    if (is_lost && !b.number) return beyond_one_type(a, relation, b, wide);
  }
  if (type == PixelType::boolean) type = PixelType::uint8;
  return holds(a.as(type), relation, b.as(type));
}

Image compare(const Declaration& step, const Operand& a, Relation relation, const Operand& b) {
  const auto rule = [relation](const Term& x, const Term& y) { return compared(x, relation, y); };
  return evaluate(step, rule, a, b);
}

}  // namespace

Image equal(const Operand& a, const Operand& b) { return compare(kEqual, a, Relation::equal, b); }

Image not_equal(const Operand& a, const Operand& b) {
  const auto rule = [](const Term& x, const Term& y) { return !compared(x, Relation::equal, y); };
  return evaluate(kNotEqual, rule, a, b);
}

Image less(const Operand& a, const Operand& b) { return compare(kLess, a, Relation::less, b); }

Image less_equal(const Operand& a, const Operand& b) {
  return compare(kLessEqual, a, Relation::less_equal, b);
}

Image greater(const Operand& a, const Operand& b) {
  return compare(kGreater, a, Relation::greater, b);
}

Image greater_equal(const Operand& a, const Operand& b) {
  return compare(kGreaterEqual, a, Relation::greater_equal, b);
}

}  // namespace voxmill
