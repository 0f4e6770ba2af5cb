// `voxmill selftest`: every device against the CPU, bit for bit.
#pragma once

#include <span>
#include <string>

namespace voxmill::cli {

/// Runs the named checks, or all, and prints a report as it goes, which holds no path and no name
/// of a user or a machine. Throws at the end if a check failed.
void selftest(std::span<const std::string> names);

}  // namespace voxmill::cli
