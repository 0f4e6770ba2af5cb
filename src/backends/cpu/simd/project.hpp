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
  /// Whether they are blocks along x, rather than the channels of voxels.
  bool is_x = false;
};

/// What a kernel must know to make terms of samples.
struct Terms {
  /// The key of zero.
  std::uint64_t flips = 0;
  /// Of the first sample, along the projected axis.
  std::int64_t position = 0;
  /// Bytes from a sample to one that will soon be read.
  std::int64_t ahead = 0;
};

struct ProjectKernels {
  /// Combines each total with a sample, up to the end of a group.
  void (*across)(std::byte* totals, const std::byte* samples, std::int64_t count,
                 Terms terms) = nullptr;
  /// Combines each total with a line.
  void (*along)(std::byte* totals, const std::byte* samples, const LineSet& lines,
                Terms terms) = nullptr;
};

ProjectKernels find_projection(const pattern::Project& project);

}  // namespace voxmill::cpu
