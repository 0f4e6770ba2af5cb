#pragma once

#include "filters/reductions/reducer.hpp"

namespace voxmill::intensity {

/// The finite values of each group, sorted into bins that are as fine as they are crowded. Types of
/// up to 16 bits have a bin for each value. Wider ones get 2^16 even runs of their keys, and each
/// run is cut again in proportion to its count, so an outlier costs the other values little.
struct Grades {
  /// Running totals of the counts, along x. For floats the last bin is empty.
  Image totals;
  /// Each sample's bin; that of the nearest finite value for an infinity, and for NaN any.
  expr::Value bin;
  /// A value in each bin along x, as float64: the only one, where there is only one.
  Image values;
};

Grades grades_of(reductions::Reducer& reducer);

}  // namespace voxmill::intensity
