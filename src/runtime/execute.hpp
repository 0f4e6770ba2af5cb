// Runs a plan over one set of regions on one device.
#pragma once

#include <span>
#include <vector>

#include "runtime/chunks.hpp"
#include "runtime/regions.hpp"

namespace voxmill::runtime {

struct Computed {
  Buffer buffer;
  /// Whether exactly this buffer was allocated for the plan, and nothing else refers to it.
  bool is_fresh = false;
  /// What a per-label reduction gives in place of samples.
  std::vector<Buffer> rows;
};

struct Execution {
  Device& device;
  BoxReader& reader;
  /// Added to the job's progress on the way.
  std::int64_t voxels = 0;
  /// Whether the nodes of reductions keep their tables, where these are whole, and so those of
  /// a global kernel's outputs that are not in the plan.
  bool keeps_tables = false;
  /// For each output, if any are given: host memory that the CPU may compute it in.
  std::span<const std::optional<Buffer>> rooms;
};

/// Gives what was `wanted` of each output. One that needs no pass stays where it is.
std::vector<Computed> execute(const Plan& plan, const Regions& regions,
                              std::span<const Wanted> wanted, const Execution& how);

}  // namespace voxmill::runtime
