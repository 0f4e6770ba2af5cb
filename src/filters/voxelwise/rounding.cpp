// Conversion between types, and rounding within one.
#include "filters/voxelwise/step.hpp"
#include "voxmill/filters/arithmetic.hpp"

namespace voxmill {
namespace {

using namespace voxelwise;

const Declaration kAstype(
    "astype", kArithmetic,
    "Converts to another pixel type.\nValues round to the nearest, ties to even, and saturate. NaN "
    "becomes the integer 0, and anything but zero becomes true.",
    &astype, {input("a", "What to convert."), input("dtype", "The new type.")});
const Declaration kFloor = declare("floor", kArithmetic, "Rounds down.", &floor);
const Declaration kCeil = declare("ceil", kArithmetic, "Rounds up.", &ceil);
const Declaration kTrunc = declare("trunc", kArithmetic, "Rounds towards zero.", &trunc);
const Declaration kRound =
    declare("round", kArithmetic, "Rounds to the nearest whole number, ties to even.", &round);
const Declaration kSign = declare("sign", kArithmetic, "Gives -1, 0 or 1, and keeps NaN.", &sign);

Image rounded(const Declaration& step, Value (*round)(const Value&), const Operand& operand) {
  const auto* image = std::get_if<Image>(&operand.value);
  if (image != nullptr && !is_float(image->dtype())) return *image;
  const auto rule = [round](const Term& a) {
    return Outcome(is_float(a.type) ? round(a.value()) : a.value(), a.labels);
  };
  return evaluate(step, rule, operand);
}

Value sign_of(const Term& a) {
  Value x = a.value();
  // Adding zero turns -0 into +0.
  if (is_float(a.type)) return select(x > 0, 1, select(x < 0, -1, x + 0));
  return is_signed(a.type) ? min(max(x, -1), 1) : min(x, 1);
}

}  // namespace

Image astype(const Operand& a, PixelType dtype) {
  const auto* image = std::get_if<Image>(&a.value);
  if (image != nullptr && image->dtype() == dtype) return *image;
  const auto rule = [dtype](const Term& term) {
    return Outcome(term.as(dtype), term.labels && dtype != PixelType::boolean);
  };
  return evaluate(kAstype, rule, a);
}

Image floor(const Operand& a) { return rounded(kFloor, expr::floor, a); }

Image ceil(const Operand& a) {
  return rounded(
      kCeil, [](const Value& x) { return -expr::floor(-x); }, a);
}

Image trunc(const Operand& a) { return rounded(kTrunc, expr::trunc, a); }
Image round(const Operand& a) { return rounded(kRound, expr::rint, a); }
Image sign(const Operand& a) { return evaluate(kSign, sign_of, a); }

}  // namespace voxmill
