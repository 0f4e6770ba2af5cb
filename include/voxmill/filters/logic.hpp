// Comparisons, logic and bit operations, voxel by voxel, under NumPy's names. Operands combine as
// in arithmetic.hpp.
#pragma once

#include "voxmill/filters/operand.hpp"

namespace voxmill {

/// Masks. The values themselves are compared, whatever their types, except that a number is first
/// rounded to the type of a float image. Only `not_equal` is true of NaN.
Image equal(const Operand& a, const Operand& b);
Image not_equal(const Operand& a, const Operand& b);
Image less(const Operand& a, const Operand& b);
Image less_equal(const Operand& a, const Operand& b);
Image greater(const Operand& a, const Operand& b);
Image greater_equal(const Operand& a, const Operand& b);

Image isnan(const Operand& a);
Image isinf(const Operand& a);
Image isfinite(const Operand& a);

/// Masks, from operands in which anything but zero is true.
Image logical_and(const Operand& a, const Operand& b);
Image logical_or(const Operand& a, const Operand& b);
Image logical_xor(const Operand& a, const Operand& b);
Image logical_not(const Operand& a);

/// For masks and integers, in a type that holds both operands. `invert` keeps the type.
Image bitwise_and(const Operand& a, const Operand& b);
Image bitwise_or(const Operand& a, const Operand& b);
Image bitwise_xor(const Operand& a, const Operand& b);
Image invert(const Operand& a);

/// Integers times, or divided and rounded down by, 2 to the power of `count`, from 0 to 63. The
/// first widens like a product; the second keeps the type.
Image left_shift(const Operand& a, int count);
Image right_shift(const Operand& a, int count);

inline Image operator==(const Operand& a, const Operand& b) { return equal(a, b); }
inline Image operator!=(const Operand& a, const Operand& b) { return not_equal(a, b); }
inline Image operator<(const Operand& a, const Operand& b) { return less(a, b); }
inline Image operator<=(const Operand& a, const Operand& b) { return less_equal(a, b); }
inline Image operator>(const Operand& a, const Operand& b) { return greater(a, b); }
inline Image operator>=(const Operand& a, const Operand& b) { return greater_equal(a, b); }
inline Image operator&(const Operand& a, const Operand& b) { return bitwise_and(a, b); }
inline Image operator|(const Operand& a, const Operand& b) { return bitwise_or(a, b); }
inline Image operator^(const Operand& a, const Operand& b) { return bitwise_xor(a, b); }
inline Image operator<<(const Image& a, int count) { return left_shift(a, count); }
inline Image operator>>(const Image& a, int count) { return right_shift(a, count); }
inline Image operator~(const Image& a) { return invert(a); }
inline Image operator!(const Image& a) { return logical_not(a); }

}  // namespace voxmill
