// Which devices do a job.
#pragma once

#include <span>
#include <vector>

#include "backends/device.hpp"
#include "runtime/walk.hpp"

namespace voxmill::runtime {

/// Opens the device on first use. A missing one is a `ValueError`.
Device& device_at(Place place);

struct Candidate {
  Device* device = nullptr;
  /// Expected, over the first candidate's.
  double speed = 1;
  /// Whether it needs hardware that the first candidate could use.
  bool contends = false;
};

/// The devices in `named` or, with none, the one that "auto" picks for `graph`, whose result is
/// wanted at `destination`. The one that should be the fastest comes first. Work that `repeats`
/// without end repays any start-up. The CPU is left out if it lacks one of the graph's raw kernels.
std::vector<Candidate> choose_devices(const Walk& graph, std::span<const Place> named,
                                      Place destination, bool repeats = false);

/// Whether a thread that starts the work for `graph` is free again at once: it is tiny, or only
/// has to be queued on the GPU that holds its inputs.
bool is_quick(const Walk& graph, std::span<const Place> named);

}  // namespace voxmill::runtime
