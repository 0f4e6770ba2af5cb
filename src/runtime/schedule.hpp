// Turns a request into sweeps that stay within the budget, and runs them.
#pragma once

#include <vector>

#include "runtime/shaping.hpp"

namespace voxmill::runtime {

/// `graph` is the walk of the request's targets. A budget that is too small is a `MemoryError` that
/// names the least that would do. The job's total rises by the work that comes between sweeps.
std::vector<Sweep> schedule(Walk graph, const Request& request);

/// Schedules the request and runs it, as this thread's job.
void run_request(Walk graph, Request request);

}  // namespace voxmill::runtime
