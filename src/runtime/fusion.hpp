// Fusion: which nodes share a pass.
#pragma once

#include <vector>

#include "backends/device.hpp"
#include "runtime/walk.hpp"

namespace voxmill::runtime {

/// The vertices that one pass computes, of which only `root` reaches memory; or one vertex that
/// needs no pass.
struct Group {
  int root = 0;
  pattern::Pattern pattern;
  /// The vertices that `pattern` stands for; none if the group holds only maps.
  std::vector<int> cores;
};

struct Fusion {
  /// Each after those that it reads.
  std::vector<Group> groups;
  /// The group that each vertex belongs to.
  std::vector<int> group_of;
};

/// How often a pattern is applied: once, but for some stencils.
int steps_of(const pattern::Pattern& pattern);

/// Adds vertices to `graph` where `device` wants a separable filter, or a stencil's steps, split.
Fusion fuse(Walk& graph, const Device& device);

}  // namespace voxmill::runtime
