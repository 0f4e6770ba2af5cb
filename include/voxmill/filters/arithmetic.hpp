// Arithmetic, voxel by voxel, under NumPy's names. docs/types.md has the rules in full.
//
// Images that are combined share a grid; one without t or c, or with no spatial axes, broadcasts.
// Integers never wrap: the result has the smallest type that holds whatever the operands' types and
// a number's value could give, and saturates at 64 bits. A float result is float32 unless an image
// is float64 or has integers of more than 16 bits.
#pragma once

#include "voxmill/filters/operand.hpp"

namespace voxmill {

Image add(const Operand& a, const Operand& b);
Image subtract(const Operand& a, const Operand& b);
Image multiply(const Operand& a, const Operand& b);
Image negative(const Operand& a);
Image abs(const Operand& a);

/// The quotient as a float, also of integers.
Image divide(const Operand& a, const Operand& b);

/// The quotient rounded down, and what is then left, which has the sign of `b`. For integers both
/// are 0 where `b` is 0.
Image floor_divide(const Operand& a, const Operand& b);
Image remainder(const Operand& a, const Operand& b);

/// An integer where `a` is one and `b` is one that cannot be negative, else a float.
Image power(const Operand& a, const Operand& b);

/// The lesser and the greater; NaN if either is NaN.
Image minimum(const Operand& a, const Operand& b);
Image maximum(const Operand& a, const Operand& b);

/// `a`, but no less than `min` and no more than `max`.
Image clip(const Operand& a, const Operand& min, const Operand& max);

/// `a` where `condition` is not zero, else `b`.
Image where(const Operand& condition, const Operand& a, const Operand& b);

/// Converts to `dtype`: to the nearest value, ties to even, and saturated. NaN becomes the integer
/// 0, and anything but zero becomes true.
Image astype(const Operand& a, PixelType dtype);

/// These keep the type. `round` takes ties to the even number; `sign` gives -1, 0, 1 or NaN.
Image floor(const Operand& a);
Image ceil(const Operand& a);
Image trunc(const Operand& a);
Image round(const Operand& a);
Image sign(const Operand& a);

inline Image operator+(const Operand& a, const Operand& b) { return add(a, b); }
inline Image operator-(const Operand& a, const Operand& b) { return subtract(a, b); }
inline Image operator*(const Operand& a, const Operand& b) { return multiply(a, b); }
inline Image operator/(const Operand& a, const Operand& b) { return divide(a, b); }
inline Image operator%(const Operand& a, const Operand& b) { return remainder(a, b); }
inline Image operator-(const Image& a) { return negative(a); }

}  // namespace voxmill
