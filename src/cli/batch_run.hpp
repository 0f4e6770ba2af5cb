#pragma once

#include "cli/batch.hpp"
#include "cli/progress.hpp"
#include "voxmill/runtime/settings.hpp"

namespace voxmill::cli {

/// Runs the pipeline for every input, small ones side by side, and prints the results and the
/// faults in the order of the inputs. Throws at the end if any failed.
void run_batch(const Batch& batch, const Settings& settings, bool as_json, ProgressBar& bar);

}  // namespace voxmill::cli
