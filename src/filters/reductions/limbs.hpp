// Sums that do not depend on order. Each term is cut into limbs: integers so short that the sum of
// a whole group's cannot overflow 64 bits.
#pragma once

#include <span>
#include <vector>

#include "filters/reductions/reducer.hpp"

namespace voxmill::reductions {

/// An integer of up to some 110 bits.
struct LongInteger {
  /// As a float64. The estimate's error, and so any cancellation in it, is taken out.
  Value rounded() const;

  /// An int64.
  Value low_bits;
  /// A float64 that is off by less than 2^62.
  Value estimate;
};

/// The exact sum of integers.
class IntegerSum {
 public:
  /// Adds the limbs of `term` to `tallies`.
  IntegerSum(const Value& term, std::int64_t group_size, std::vector<Tally>& tallies);

  /// From the folded tallies.
  LongInteger total(std::span<const Value> folded) const;

 private:
  int width_;
  std::size_t first_;
  std::size_t count_;
};

/// The sum of floats in fixed point, which leaves NaN out.
class FloatSum {
 public:
  /// Terms must be scaled to less than 2 to this power.
  static int headroom(std::int64_t group_size);

  /// Adds the limbs of the top `digits` bits of `term`, counted from the headroom, to `tallies`.
  FloatSum(const Value& term, int digits, std::int64_t group_size, std::vector<Tally>& tallies);

  /// From the folded tallies, as a float64.
  Value total(std::span<const Value> folded) const;

 private:
  int width_;
  std::size_t first_;
  std::size_t count_;
};

/// The largest power of two in `type` that scales `bound` to less than 2^`bits`. It and `bound` are
/// float64.
Value scale_below(const Value& bound, int bits, PixelType type);

}  // namespace voxmill::reductions
