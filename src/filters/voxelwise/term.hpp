// An operand as the per-voxel rules see it, and the types that operands call for.
#pragma once

#include <initializer_list>
#include <optional>

#include "voxmill/expr/value.hpp"
#include "voxmill/filters/operand.hpp"

namespace voxmill::voxelwise {

using expr::Value;

/// The values from `low` to `high`. A long double holds every 64-bit integer.
struct Range {
  long double low = 0;
  long double high = 0;

  bool holds(const Range& other) const { return low <= other.low && other.high <= high; }
};

/// The smallest range that holds both.
Range operator|(const Range& a, const Range& b);

Range range_of(PixelType type);

/// The smallest integer type that holds `range` or, if none does, the 64-bit type of its sign.
PixelType integer_type_for(const Range& range);

struct Term {
  /// `input` is the number by which an expression reads the operand, should it be an image.
  Term(const Operand& operand, int input);

  /// The value, rounded and saturated if `target` cannot hold it.
  Value as(PixelType target) const;
  Value value() const { return as(type); }
  /// The low bits of an integer. Sums and products of these are the low bits of the true ones.
  Value wrapped(PixelType target) const;
  /// The absolute value of an integer, in an unsigned type that is at least as wide.
  Value magnitude(PixelType target) const;

  /// For a number: bool, int64, uint64 or float64.
  PixelType type = PixelType::boolean;
  /// What it can be: all of an image's type, or just the number.
  Range range;
  /// Unset for an image.
  std::optional<long double> number;
  bool labels = false;

 private:
  std::optional<Value> sample_;
};

using Terms = std::initializer_list<Term>;

bool any_float(Terms terms);

/// float32 if that holds every value of the images, else float64, as it is for numbers alone.
PixelType float_type(Terms terms);

/// The type that holds each of the terms, or comes nearest.
PixelType common_type(Terms terms);

}  // namespace voxmill::voxelwise
