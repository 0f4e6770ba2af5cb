#pragma once

#include <array>
#include <vector>

#include "voxmill/core/border.hpp"
#include "voxmill/graph/operator.hpp"

namespace voxmill::pattern {

/// Local, for finite float32 or float64. How far a weighted mean of the window around a sample lies
/// from that sample. A neighbour weighs the more, the nearer it is and the more alike their patches
/// are.
///
/// Neighbours are taken with y changing fastest, then x, then z. For each:
/// 1. Each row of the patch starts from the neighbour's `start`. Along the row, and within a voxel
/// for
///    each joint channel, s = fma(d, d, s), where d is the difference of the two patches.
/// 2. The rows are added along y, and those sums along z. The total is clamped to between 1/2 and
///    1, over which the weight falls off exponentially from 2 to 0 (backends/falloff.inc).
/// 3. The weight is added to one sum, and times the neighbour's difference, by fma, to another.
/// The result is the second sum times the reciprocal of the first.
struct Likeness final : Operator {
  static constexpr std::int64_t kLongestSearch = 500;
  static constexpr std::int64_t kLongestPatch = 10;
  static constexpr std::int64_t kMostPlaces = 1 << 20;
  static constexpr std::int64_t kMostChannels = 16;

  struct Neighbour {
    std::int16_t z, y, x;
    /// The operator's, plus the costs along z, x and y in turn, by fma.
    double start;
  };

  /// Radii; 0 along t and c.
  Index search{};
  Index patch{};
  /// Which places of the search box are neighbours, in their order; empty for all.
  std::vector<std::uint8_t> footprint;
  /// How many channels share their weights: 1 or all.
  std::int64_t channels = 1;
  double start = 0.5;
  /// What the square of an offset along z, y and x costs; not negative.
  std::array<double, 3> costs{};
  /// A constant border holds 0.
  Border border = Border::nearest;

  /// In their order, with starts that are computed in `type`.
  std::vector<Neighbour> neighbours(PixelType type) const;
  /// The places in the search box.
  std::int64_t places() const;
  Index reach() const;

  std::string describe() const override;
  Traits traits() const override;
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;
};

}  // namespace voxmill::pattern
