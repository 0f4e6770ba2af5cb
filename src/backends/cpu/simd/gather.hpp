// The inner loops of the gather pattern. Lists of three are in the order x, y, z.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "voxmill/graph/operators/gather.hpp"

namespace voxmill::cpu {

/// The part of the source that a tile reads, at one time point. Strides are in bytes.
struct GatherSource {
  const pattern::Gather* gather = nullptr;
  const std::byte* data = nullptr;
  PixelType type = PixelType::uint8;
  /// Where it begins in the whole source.
  std::array<std::int64_t, 3> first{};
  std::array<std::int64_t, 3> length{};
  std::array<std::int64_t, 3> stride{};
  std::int64_t channels = 1;
  std::int64_t channel_stride = 0;
  /// Bytes from `data` to the end of what may be read.
  std::int64_t room = 0;
  /// Bytes from a voxel's first tap to memory that will soon be read.
  std::int64_t ahead = 0;
};

/// Some voxels of a row of the result.
struct GatherRun {
  static constexpr std::int64_t kLongest = 256;

  /// Of the first, in the whole result.
  std::array<double, 3> index{};
  std::int64_t count = 0;
  /// The load hook's values, readable to the end of a group.
  std::array<const double*, 3> values{};
  /// Where the results go, with channels side by side. It may be written to the end of a group.
  std::byte* results = nullptr;
};

using GatherKernel = void (*)(const GatherSource& source, const GatherRun& run);

/// Takes any source, type and position.
void gather_anywhere(const GatherSource& source, const GatherRun& run);

/// The same bits, several times faster where no tap is near an edge; or else `gather_anywhere`.
GatherKernel find_gather(const GatherSource& source);

/// Writes the sample for positions outside to the voxels of `run`.
void fill_outside(const GatherSource& source, const GatherRun& run);

/// `count` voxels of `run`, from its voxel `first` on.
inline GatherRun part_of(const GatherSource& source, GatherRun run, std::int64_t first,
                         std::int64_t count) {
  run.index[0] += static_cast<double>(first);
  run.count = count;
  for (std::size_t j = 0; j < source.gather->pushes.size(); ++j) run.values[j] += first;
  run.results += first * source.channels * size_of(source.gather->type);
  return run;
}

}  // namespace voxmill::cpu
