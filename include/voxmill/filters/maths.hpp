// Maths functions, voxel by voxel, under NumPy's names; angles are in radians. The result is a
// float, typed as in arithmetic.hpp, with the same bits on every device. docs/types.md has the
// error bounds.
#pragma once

#include "voxmill/filters/operand.hpp"

namespace voxmill {

Image sqrt(const Operand& a);
/// sqrt(a^2 + b^2), without overflow on the way.
Image hypot(const Operand& a, const Operand& b);

Image exp(const Operand& a);
Image exp2(const Operand& a);
/// exp(a) - 1, accurate for small `a`.
Image expm1(const Operand& a);

Image log(const Operand& a);
Image log2(const Operand& a);
Image log10(const Operand& a);
/// log(1 + a), accurate for small `a`.
Image log1p(const Operand& a);

/// These three give NaN for angles beyond 2^46.
Image sin(const Operand& a);
Image cos(const Operand& a);
Image tan(const Operand& a);

Image arcsin(const Operand& a);
Image arccos(const Operand& a);
Image arctan(const Operand& a);
/// The angle, from -pi to pi, of the point at y = `a` and x = `b`.
Image arctan2(const Operand& a, const Operand& b);

Image sinh(const Operand& a);
Image cosh(const Operand& a);
Image tanh(const Operand& a);

}  // namespace voxmill
