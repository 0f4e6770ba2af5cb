// Integer arithmetic that widens instead of wrapping, and saturates where 64 bits are too few.
#pragma once

#include <functional>

#include "filters/voxelwise/term.hpp"

namespace voxmill::voxelwise {

/// Every result of `operation` on integers in two ranges. Its extremes must lie where each operand
/// is at an end of its range, just below the top (for the other parity) or within 1 of zero.
Range outcomes(const Range& a, const Range& b,
               const std::function<long double(long double, long double)>& operation);

/// An integer result from its low 64 bits and a float64 estimate of it.
Value saturated(const Value& wrapped, const Value& estimate);

/// Gives a term in the type that is being worked in.
using Reader = std::function<Value(const Term&)>;

/// The value of `formula`, which only adds, subtracts and multiplies, and lies in `range`.
Value widened(const Range& range, const std::function<Value(const Reader&)>& formula);

}  // namespace voxmill::voxelwise
