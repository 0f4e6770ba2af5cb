#pragma once

#include "voxmill/graph/operator.hpp"

namespace voxmill::pattern {

/// Whole-axis. Cuts each line of `length` int64 weights along x into `parts` runs, so that the
/// least variance lies within them. The int64 result holds along x the last point of each run but
/// the last. Only the points from the first with weight to the last are considered, or else point
/// 0, and ties go to the lowest. A run's weight and its moment about point 0 are summed as
/// integers.
///
/// Two runs get the largest product of their weights, rounded to float32 as scikit-image does,
/// times the squared gap between their float64 means.
///
/// More get the largest sum of moments squared over weights, in float64; an empty run adds 0. The
/// best start for a run that ends at a point never falls as that point rises, so the ends are
/// settled by bisection: counted from the first point, those that are odd multiples of each power
/// of two, from the largest down, each between the starts of its two neighbours. The last run tries
/// every start.
struct Partition final : Operator {
  static constexpr int kMostParts = 32;

  Partition() = default;
  Partition(std::int64_t points, int runs) : length(points), parts(runs) {}

  std::string describe() const override;
  Traits traits() const override;
  std::optional<Box> domain_for(const Box& box) const override;
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;

  std::int64_t length = 1;
  int parts = 2;
};

}  // namespace voxmill::pattern
