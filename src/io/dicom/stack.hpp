// Frames in their places along z and t.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "io/dicom/frame.hpp"
#include "voxmill/core/geometry.hpp"

namespace voxmill::io::dicom {

struct Stack {
  std::vector<Frame> frames;
  /// Time points, or segments.
  std::int64_t volumes = 1;
  std::int64_t depth = 1;
  /// The number of the frame at each place, z running fastest; -1 where a segmentation is empty.
  std::vector<int> places;
  Geometry geometry;
  /// If they are uneven: where each slice lies on the even grid of `geometry`, which ends at the
  /// last.
  std::vector<double> depths;
};

enum class Fit : std::uint8_t {
  even,
  uneven,
  /// Uneven, with the slices of one acquisition between those of another.
  interleaved,
  /// Some positions have more frames than others, or lie to one side.
  none
};

/// How well the frames make one stack.
Fit fit_of(std::span<const Frame* const> frames);

/// `frames` share their size and orientation. Refuses uneven spacing unless `may_resample`.
Stack arrange(std::span<const Frame* const> frames, bool may_resample,
              const std::filesystem::path& path);

}  // namespace voxmill::io::dicom
