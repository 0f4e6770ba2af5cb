// The inner loops of resampling. They read and write up to a chunk past the ends of their rows.
#pragma once

#include "backends/cpu/simd/kernels.hpp"

namespace voxmill::cpu {

/// How the samples of a resampled row come from those of the input's.
struct RowTaps {
  /// Results go in units of one vector, whose lanes each have their own samples and weights; or
  /// of one voxel, whose channels lie side by side and share its weights.
  enum class Method : std::uint8_t { one_vector, two_vectors, four_vectors, gather, voxels };

  Method method = Method::gather;
  std::int64_t width = 1;
  std::int64_t channels = 1;
  /// For each unit, the first sample that it takes.
  std::vector<std::int64_t> bases;
  /// For each lane, its first sample after that, as a signed integer of a sample's size.
  std::vector<std::byte> indices;
  /// By unit, tap and lane.
  std::vector<std::byte> weights;
};

/// Rows, and the weights of their sum.
struct Blend {
  std::vector<const std::byte*> rows;
  std::vector<double> weights;
  /// Advanced along the way.
  Lookahead* lookahead = nullptr;
};

struct ResampleKernels {
  std::int64_t lanes = 1;
  void (*along)(const std::byte* row, const RowTaps& taps, std::byte* out,
                Lookahead& lookahead) = nullptr;
  void (*across)(const Blend& blend, std::byte* out, std::int64_t bytes) = nullptr;
  /// Where the sum beats `best`, it takes its place and `number` goes to `numbers`.
  void (*compete)(const Blend& blend, std::int64_t number, std::byte* best, std::byte* numbers,
                  std::int64_t bytes) = nullptr;
};

/// For the float type of this size.
ResampleKernels find_resampling(PixelType type);

}  // namespace voxmill::cpu
