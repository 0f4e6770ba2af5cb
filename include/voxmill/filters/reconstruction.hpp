// Morphological reconstruction. Each time point and channel is taken on its own, and so is each
// slice that `axes` leaves out. `connectivity` is as in objects.hpp; by default all neighbours
// connect, as in scikit-image.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "voxmill/graph/image.hpp"

namespace voxmill {

enum class ReconstructionBy : std::uint8_t { dilation, erosion };

constexpr std::array<std::string_view, 2> names_of(ReconstructionBy /*tag*/) {
  return {"dilation", "erosion"};
}

struct ReconstructOptions {
  ReconstructionBy method = ReconstructionBy::dilation;
  std::optional<int> connectivity;
  std::optional<Axes> axes;
};

/// Dilates `seed` again and again, but never above `mask`, until nothing changes; or erodes it, but
/// never below `mask`. A seed beyond the mask counts as the mask. The result has a type that holds
/// both images. Nothing spreads from NaN in `seed` or through NaN in `mask`, which stays.
///
/// Of a `mask` that is marked as labels, dilation keeps the objects where any seed is not zero.
Image reconstruct(const Image& seed, const Image& mask, const ReconstructOptions& options = {});

struct HMaximaOptions {
  std::optional<double> h;
  std::optional<int> connectivity;
  std::optional<Axes> axes;
};

/// The mask of the peaks from which every path to a higher voxel descends by at least `h`. The
/// highest peak counts if the lowest voxel lies that far below it. No path crosses NaN.
Image h_maxima(const Image& image, const HMaximaOptions& options);

}  // namespace voxmill
