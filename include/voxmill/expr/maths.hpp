// Maths functions of float32 and float64 values, spelled out in primitive operations so that every
// device gives the same bits. Special values are as in C. docs/types.md has the error bounds.
#pragma once

#include <limits>

#include "voxmill/expr/value.hpp"

namespace voxmill::expr {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Value is_finite(const Value& x);
Value copysign(const Value& magnitude, const Value& sign);

Value exp(const Value& x);
Value exp2(const Value& x);
Value expm1(const Value& x);
Value sinh(const Value& x);
Value cosh(const Value& x);
Value tanh(const Value& x);

Value log(const Value& x);
Value log2(const Value& x);
Value log10(const Value& x);
Value log1p(const Value& x);

Value pow(const Value& x, const Value& y);
Value hypot(const Value& x, const Value& y);

/// The largest angle, in radians, that has a sine, cosine and tangent; larger ones give NaN.
inline constexpr double kLargestAngle = 0x1p46;

Value sin(const Value& x);
Value cos(const Value& x);
Value tan(const Value& x);
Value asin(const Value& x);
Value acos(const Value& x);
Value atan(const Value& x);
Value atan2(const Value& y, const Value& x);

}  // namespace voxmill::expr
