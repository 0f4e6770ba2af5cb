#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "voxmill/graph/interpolation.hpp"
#include "voxmill/graph/operator.hpp"

namespace voxmill::pattern {

/// The samples that `kind` reads along one axis.
constexpr int tap_count(Interpolation kind) { return static_cast<int>(2 * radius_of(kind)); }

/// Reads its one table, the source, at a position for each sample of the result. The domain is the
/// result's, and the load program gives a float64 for each of `pushes`, alike for all channels.
/// Lists of three are in the order x, y, z. backends/gather.inc spells out the arithmetic.
///
/// Along axis k, with m = map[k], the position of the whole result's index (x, y, z) is
/// p = fma(z, m[2], fma(x, m[0], fma(y, m[1], m[3]))), and then p = fma(value[j], pushes[j][k], p).
/// It is snapped to a multiple of 2^-23, except for the weights of a sum in float64.
///
/// Taps are summed along z, then y, then x: s = -0, and s = fma(weight, tap, s) from the first on.
/// But for `cubic`, those of no weight are left out. With `label`, each tap weighs (z * y) * x in
/// float32, and those of one value are added in raster order.
///
/// A pass may be given less of the source than it needs. Samples whose taps are missing are then
/// anything, and the others are right.
struct Gather final : Operator {
  using Vector = std::array<double, 3>;

  /// The table's shape. It repeats along t if its length there is 1.
  Shape source = kOneSample;
  /// Of the result: the source's, or a float that `can_convert` to. `label` takes integers.
  PixelType type = PixelType::float32;
  std::array<std::array<double, 4>, 3> map{};
  /// At most three.
  std::vector<Vector> pushes;
  /// Where one is `label`, the others are that or `nearest`.
  std::array<Interpolation, 3> along{};
  /// What becomes of a position past the source's ends. One that is not finite is `outside`.
  Border mode = Border::constant;
  /// Whether, for `constant` and `wrap`, the ends are the outer voxels' edges and not their
  /// centres.
  bool grid_mode = true;
  /// The bits of a sample of `type`.
  std::uint64_t outside = 0;

  static constexpr Axis axis(int k) { return static_cast<Axis>(kX - k); }
  static bool can_convert(PixelType from, PixelType to);

  int taps(int k) const { return tap_count(along[k]); }
  int all_taps() const { return taps(0) * taps(1) * taps(2); }
  /// Where taps past the ends read. Never `constant`.
  Border tap_border(int k) const;
  bool votes() const;
  /// Whether every position along an axis is that of its only voxel.
  bool is_fixed(int k) const;
  /// The part of the source that `box` reads, if its positions lie from `low` to `high`.
  Box part_for(const Box& box, const Vector& low, const Vector& high) const;

  std::string describe() const override;
  Traits traits() const override;
  std::optional<Box> table_for(const Box& box, std::size_t k) const override;
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;
};

}  // namespace voxmill::pattern
