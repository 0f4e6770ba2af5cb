// Sweeps for global kernels and operators, which no tile can compute for itself.
#pragma once

#include "runtime/scheduler.hpp"

namespace voxmill::runtime {

bool has_globals(const Walk& graph);

/// Adds all the sweeps of a request that has such vertices.
void add_with_globals(Scheduler& scheduler);

/// Has each global operator of a sweep in one piece keep its result, where there is room.
void keep_globals(Scheduler& scheduler, Sweep& whole);

}  // namespace voxmill::runtime
