// Sums, differences and products.
#include "voxmill/filters/arithmetic.hpp"

#include "filters/voxelwise/step.hpp"
#include "filters/voxelwise/widening.hpp"

namespace voxmill {
namespace {

using namespace voxelwise;

const Declaration kAdd = declare("add", kArithmetic, "Gives a + b; integers widen.", &add);
const Declaration kSubtract =
    declare("subtract", kArithmetic, "Gives a - b; integers widen.", &subtract);
const Declaration kMultiply =
    declare("multiply", kArithmetic, "Gives a * b; integers widen.", &multiply);
const Declaration kNegative =
    declare("negative", kArithmetic, "Gives -a; integers widen.", &negative);
const Declaration kAbs = declare("abs", kArithmetic, "Gives the absolute value.", &abs);

template <class Operation>
Value exact(const Term& a, const Term& b) {
  const Operation operation;
  if (any_float({a, b})) {
    const PixelType type = float_type({a, b});
    return operation(a.as(type), b.as(type));
  }
  return widened(outcomes(a.range, b.range, operation),
                 [&](const Reader& read) { return operation(read(a), read(b)); });
}

Outcome product(const Term& a, const Term& b) {
  const auto masks_labels = [](const Term& mask, const Term& other) {
    return mask.type == PixelType::boolean && other.labels;
  };
  return {exact<std::multiplies<>>(a, b), masks_labels(a, b) || masks_labels(b, a)};
}

Value negated(const Term& a) {
  if (is_float(a.type)) return -a.value();
  return widened({-a.range.high, -a.range.low}, [&](const Reader& read) { return -read(a); });
}

Value absolute(const Term& a) {
  if (is_float(a.type)) return abs(a.value());
  return is_signed(a.type) ? a.magnitude(integer_type(size_of(a.type), false)) : a.value();
}

}  // namespace

Image add(const Operand& a, const Operand& b) { return evaluate(kAdd, exact<std::plus<>>, a, b); }

Image subtract(const Operand& a, const Operand& b) {
  return evaluate(kSubtract, exact<std::minus<>>, a, b);
}

Image multiply(const Operand& a, const Operand& b) { return evaluate(kMultiply, product, a, b); }
Image negative(const Operand& a) { return evaluate(kNegative, negated, a); }
Image abs(const Operand& a) { return evaluate(kAbs, absolute, a); }

}  // namespace voxmill
