// The inner loops of the likeness operator.
#pragma once

#include "backends/cpu/simd/kernels.hpp"
#include "voxmill/graph/operators/likeness.hpp"

namespace voxmill::cpu {

/// Some rows of some planes, with each channel apart. Distances are in bytes, and rows are read and
/// written to the end of a chunk.
struct Brick {
  static constexpr std::int64_t kMostPlanes = 4;
  static constexpr std::int64_t kMostRows = 8;

  /// From the first output's plane; those that it reaches come before.
  const std::byte* const* input = nullptr;
  /// From the start of a plane to the first output's sample.
  std::int64_t corner = 0;
  std::int64_t pitch = 0;
  std::int64_t channel_pitch = 0;
  /// More than one only for patches that reach along z.
  std::int64_t planes = 1;
  std::int64_t rows = 1;
  std::int64_t bytes = 0;
  /// Has the same pitch. Channels change fastest, then rows, then planes.
  std::byte* output = nullptr;
  /// Rows of the output from one voxel's to the next along y.
  std::int64_t output_channels = 1;
};

/// The memory that a kernel needs.
inline std::int64_t likeness_work(const pattern::Likeness& likeness) {
  const std::int64_t planes =
      Brick::kMostPlanes * (2 + likeness.channels) + 2 * likeness.patch[kZ] + 1;
  return (planes * Brick::kMostRows + 2 * likeness.patch[kY]) * kChunk;
}

using LikenessKernel = void (*)(const pattern::Likeness& likeness,
                                std::span<const pattern::Likeness::Neighbour> neighbours,
                                const Brick& brick, std::byte* work);
LikenessKernel find_likeness(const pattern::Likeness& likeness, PixelType type);

}  // namespace voxmill::cpu
