// The steps of the maths functions.
#include "voxmill/filters/maths.hpp"

#include "filters/voxelwise/step.hpp"
#include "voxmill/expr/maths.hpp"

namespace voxmill {
namespace {

using namespace voxelwise;

const Declaration kSqrt = declare("sqrt", kMaths, "Gives the square root.", &sqrt);
const Declaration kHypot =
    declare("hypot", kMaths, "Gives sqrt(a ** 2 + b ** 2) without overflow.", &hypot);
const Declaration kExp = declare("exp", kMaths, "Gives e ** a.", &exp);
const Declaration kExp2 = declare("exp2", kMaths, "Gives 2 ** a.", &exp2);
const Declaration kExpm1 =
    declare("expm1", kMaths, "Gives exp(a) - 1, accurate for small a.", &expm1);
const Declaration kLog = declare("log", kMaths, "Gives the natural logarithm.", &log);
const Declaration kLog2 = declare("log2", kMaths, "Gives the logarithm to base 2.", &log2);
const Declaration kLog10 = declare("log10", kMaths, "Gives the logarithm to base 10.", &log10);
const Declaration kLog1p =
    declare("log1p", kMaths, "Gives log(1 + a), accurate for small a.", &log1p);
const Declaration kSin = declare("sin", kMaths, "Gives the sine of radians, up to 2 ** 46.", &sin);
const Declaration kCos =
    declare("cos", kMaths, "Gives the cosine of radians, up to 2 ** 46.", &cos);
const Declaration kTan =
    declare("tan", kMaths, "Gives the tangent of radians, up to 2 ** 46.", &tan);
const Declaration kArcsin =
    declare("arcsin", kMaths, "Gives the inverse sine in radians.", &arcsin);
const Declaration kArccos =
    declare("arccos", kMaths, "Gives the inverse cosine in radians.", &arccos);
const Declaration kArctan =
    declare("arctan", kMaths, "Gives the inverse tangent in radians.", &arctan);
const Declaration kArctan2 =
    declare("arctan2", kMaths, "Gives the angle in radians of the point y = a, x = b.", &arctan2);
const Declaration kSinh = declare("sinh", kMaths, "Gives the hyperbolic sine.", &sinh);
const Declaration kCosh = declare("cosh", kMaths, "Gives the hyperbolic cosine.", &cosh);
const Declaration kTanh = declare("tanh", kMaths, "Gives the hyperbolic tangent.", &tanh);

/// Applies `function` to the operands as floats.
template <class Function, class... Operands>
Image of_floats(const Declaration& step, Function* function, const Operands&... operands) {
  const auto rule = [function](const auto&... terms) {
    const PixelType type = float_type({terms...});
    return function(terms.as(type)...);
  };
  return evaluate(step, rule, operands...);
}

}  // namespace

Image sqrt(const Operand& a) { return of_floats(kSqrt, expr::sqrt, a); }

Image hypot(const Operand& a, const Operand& b) { return of_floats(kHypot, expr::hypot, a, b); }

Image exp(const Operand& a) { return of_floats(kExp, expr::exp, a); }
Image exp2(const Operand& a) { return of_floats(kExp2, expr::exp2, a); }
Image expm1(const Operand& a) { return of_floats(kExpm1, expr::expm1, a); }
Image log(const Operand& a) { return of_floats(kLog, expr::log, a); }
Image log2(const Operand& a) { return of_floats(kLog2, expr::log2, a); }
Image log10(const Operand& a) { return of_floats(kLog10, expr::log10, a); }
Image log1p(const Operand& a) { return of_floats(kLog1p, expr::log1p, a); }
Image sin(const Operand& a) { return of_floats(kSin, expr::sin, a); }
Image cos(const Operand& a) { return of_floats(kCos, expr::cos, a); }
Image tan(const Operand& a) { return of_floats(kTan, expr::tan, a); }
Image arcsin(const Operand& a) { return of_floats(kArcsin, expr::asin, a); }
Image arccos(const Operand& a) { return of_floats(kArccos, expr::acos, a); }
Image arctan(const Operand& a) { return of_floats(kArctan, expr::atan, a); }

Image arctan2(const Operand& a, const Operand& b) { return of_floats(kArctan2, expr::atan2, a, b); }

Image sinh(const Operand& a) { return of_floats(kSinh, expr::sinh, a); }
Image cosh(const Operand& a) { return of_floats(kCosh, expr::cosh, a); }
Image tanh(const Operand& a) { return of_floats(kTanh, expr::tanh, a); }

}  // namespace voxmill
