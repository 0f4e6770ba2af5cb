// Which box of its inputs each stage needs.
#pragma once

#include <span>

#include "runtime/plan.hpp"

namespace voxmill::runtime {

/// What is wanted of one of a plan's outputs.
struct Wanted {
  Box box;
  /// For a reduction: `box` lies in its domain, and the result is the table of that part alone.
  bool is_partial = false;
};

struct Region {
  /// What later stages need of the image; nothing if it is not needed at all. A leaf's box may pass
  /// the image's edges, where it wraps around.
  std::optional<Box> box;
  /// The pass's domain, or what a raw kernel's launch makes of its first output.
  Box domain;
  /// For a raw kernel's output: the stage that makes the launch, and in that one's region all the
  /// stages that it fills.
  int launcher = 0;
  std::vector<int> launched;
};

/// One for each stage.
using Regions = std::vector<Region>;

Regions find_regions(const Plan& plan, std::span<const Wanted> wanted);

/// What `stage` reads of its input number `k`, whose whole shape is `shape`.
Box input_box(const Stage& stage, const Region& region, std::size_t k, const Shape& shape);

/// The part of a reduction's table that `domain` adds to.
Box table_box(const Shape& table, const Box& domain);

}  // namespace voxmill::runtime
