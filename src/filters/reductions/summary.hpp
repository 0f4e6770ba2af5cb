// The measurements that other steps build on.
#pragma once

#include "filters/reductions/reducer.hpp"
#include "voxmill/filters/statistics.hpp"

namespace voxmill::reductions {

/// Values for each group, as in `Statistics`.
struct Summary {
  Extremes extremes;
  Value mean;
  Value std;
  Value sum;
  Value count;
};

Summary summarise(Reducer& reducer);

/// As `percentile`.
Image percentiles_of(Reducer& reducer, const Percents& q);

}  // namespace voxmill::reductions
