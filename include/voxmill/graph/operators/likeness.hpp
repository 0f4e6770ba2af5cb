#pragma once

#include <array>

#include "voxmill/core/border.hpp"
#include "voxmill/graph/operator.hpp"

namespace voxmill::pattern {

/// Local, for float32 or float64. How far a weighted mean of the box around a sample lies from that
/// sample. A neighbour weighs the more, the nearer it is and the more alike their patches are.
///
/// Neighbours are taken with y changing fastest, then x, then z. For one at the offset (z, y, x):
/// 1. Each row of the patch starts from `start_at(z, y, x)`. Along the row, and within a voxel for
///    each joint channel, s = fma(-d, d, s), where d is the difference of the two patches.
/// 2. The rows are added along y, and those sums along z. NaN becomes 0, and the total is clamped
///    to between 0 and 1. The weight is 1 for a total of 1, and falls off exponentially to 0 for a
///    total of 0 (backends/falloff.inc).
/// 3. The weight is added to one sum, and times the neighbour's difference, by fma, to another.
/// The result is the second sum times the reciprocal of the first.
struct Likeness final : Operator {
  static constexpr std::int64_t kLongestSearch = 500;
  static constexpr std::int64_t kLongestPatch = 10;
  static constexpr std::int64_t kMostNeighbours = 1 << 20;
  static constexpr std::int64_t kMostChannels = 16;

  /// Radii; 0 along t and c.
  Index search{};
  Index patch{};
  /// How many channels share their weights: 1 or all.
  std::int64_t channels = 1;
  double start = 1;
  /// What the square of an offset along z, y and x costs.
  std::array<double, 3> costs{};
  /// A constant border holds 0.
  Border border = Border::nearest;

  /// `start`, less the costs along z, x and y in turn, by fma in `type`.
  double start_at(PixelType type, std::int64_t z, std::int64_t y, std::int64_t x) const;
  Index reach() const;
  std::int64_t neighbours() const;

  std::string describe() const override;
  Traits traits() const override;
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;
};

}  // namespace voxmill::pattern
