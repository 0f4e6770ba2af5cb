// Bins of equal width, with edges rounded just as numpy.histogram rounds them.
#pragma once

#include "filters/reductions/reducer.hpp"

namespace voxmill::reductions {

/// More would overflow the moments of 2^40 samples in Otsu's method.
inline constexpr int kMostBins = 1 << 22;

/// One pass for the extremes of what is finite.
Extremes finite_extremes(Reducer& reducer);

/// How many bits an unsigned integer below 2^53 takes, in its own type; 0 for 0.
Value bit_length(const Value& number);

/// The float type in which samples of `type` are exact, as far as any holds them.
PixelType exact_float(PixelType type);

class Bins {
 public:
  /// `low` and `high` are values for each group. Edges are worked out in their type if that is a
  /// float, and then rounded to float32 for `samples` of that type.
  Bins(const Value& low, const Value& high, int count, PixelType samples);

  /// For each group, the lower edge of the bin at the integer `position`, up to the count.
  Value edge(const Value& position) const;
  /// One pass that counts the samples in each bin.
  Image counts(Reducer& reducer) const;

 private:
  int count_;
  PixelType edge_type_;
  Value high_ = 0;
  /// `origin_` and `step_` are multiplied by this, which is 1 unless the range's width overflows.
  Value shrink_ = 0;
  Value origin_ = 0;
  Value step_ = 0;
};

}  // namespace voxmill::reductions
