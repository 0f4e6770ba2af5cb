// The histogram in which automatic thresholds are sought.
#pragma once

#include <functional>

#include "filters/reductions/reducer.hpp"

namespace voxmill::reductions {

struct Spectrum {
  Image counts;
  /// For each group, the threshold that ends a class at an int64 bin, in the samples' type.
  std::function<Value(const Value& bin)> threshold;
};

/// Integers get a bin for each value, or for each run of values if they span 2^18 or more. Floats
/// get `bins` over their finite values.
Spectrum spectrum_of(Reducer& reducer, int bins);

/// The bins of a type of up to 16 bits, if each key has one.
std::int64_t key_count(PixelType type);

}  // namespace voxmill::reductions
