#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "voxmill/filters/labels.hpp"

namespace voxmill {

/// A label in one frame of two images.
struct LabelPair {
  long double label = 0;
  std::int64_t frame = 0;
  /// Its voxels in each image, and in both.
  std::array<std::int64_t, 2> counts{};
  std::int64_t shared = 0;
  /// Around its voxels in both images.
  Box box;
};

/// The Hausdorff distance of each pair. The images have one grid and one type.
std::vector<double> hausdorff_distances(const std::array<Image, 2>& images,
                                        std::span<const LabelPair> pairs,
                                        std::optional<Units> units);

}  // namespace voxmill
