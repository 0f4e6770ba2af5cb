// Signals and the terminal. These belong to a whole process, so only a program's own code uses
// them.
#pragma once

#include <chrono>
#include <cstdio>
#include <optional>

namespace voxmill::os {

/// From now on, SIGINT, SIGTERM, SIGHUP and SIGPIPE only set `caught_signal`, so that the program
/// can tidy up and then call `die_if_signalled`. If it still lives after `patience`, another thread
/// calls `last_words` and ends it. Any of the first three that is ignored stays so. A write past
/// the limit on the size of files fails like any other.
void catch_signals(std::chrono::milliseconds patience, void (*last_words)());

/// The first signal that was caught, or 0.
int caught_signal();

/// Ends the process as the caught signal would have, which is how a shell knows to stop its script.
void die_if_signalled();

/// The columns of the terminal that `stream` goes to; none if it is no terminal, or if this process
/// is in its background.
std::optional<int> terminal_width(std::FILE* stream);

}  // namespace voxmill::os
