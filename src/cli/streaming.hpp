// Pipelines that begin by reading a pipe, and so run a frame at a time.
#pragma once

#include <span>
#include <string>

#include "cli/parse.hpp"
#include "cli/progress.hpp"

namespace voxmill::cli {

bool reads_stream(std::span<const Call> calls);

/// The passes that each frame would take. Reads only the header.
std::string explain_frames(std::span<const Call> calls);

/// Writes each frame, and prints a line for it, as soon as it is done.
void run_frames(std::span<const Call> calls, ProgressBar& bar);

}  // namespace voxmill::cli
