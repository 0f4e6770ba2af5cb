// The inner loops of projections.
#pragma once

#include "backends/cpu/simd/kernels.hpp"
#include "voxmill/graph/operators/project.hpp"

namespace voxmill::cpu {

/// Lines of samples, one after another. Those of several channels are interleaved.
struct LineSet {
  std::int64_t count = 1;
  std::int64_t length = 1;
  std::int64_t channels = 1;
  /// Whether a float sum goes through `Project::kLanes` totals.
  bool has_lanes = false;
};

struct ProjectKernels {
  /// Combines each total with a value, up to the end of a group.
  void (*across)(std::byte* totals, const std::byte* values, std::int64_t count) = nullptr;
  /// Combines each total with a line.
  void (*along)(std::byte* totals, const std::byte* values, const LineSet& lines) = nullptr;
};

ProjectKernels find_projection(pattern::Project::Kind kind, PixelType type);

}  // namespace voxmill::cpu
