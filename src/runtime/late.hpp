// A gather by a field may read anywhere in its source. Where that is too large to hold, a tile
// first finds where its positions lie, and only then makes that part of the source.
#pragma once

#include "runtime/demand.hpp"
#include "runtime/execute.hpp"

namespace voxmill::runtime {

struct LateSource {
  /// Its only output is the source.
  Plan plan;
  /// The memory that making a part may take, however small the tile.
  Footprint allowance;
};

/// Marks the stages of a tiled plan whose sources would take too much of `room`.
void defer_sources(Plan& plan, Place place, const Footprint& room);

/// What the source of `stage` takes for `box` of the result, if the field is smooth. The peak is a
/// limit: a tile that needs more takes several parts in turn.
Demand measure_late(const Stage& stage, const Box& box, Place place);

/// Runs the pass of `stage`, which has all but its table.
void run_late(const Stage& stage, const Pass& pass, const Execution& how);

}  // namespace voxmill::runtime
