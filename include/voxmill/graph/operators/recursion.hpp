#pragma once

#include <array>
#include <vector>

#include "voxmill/core/border.hpp"
#include "voxmill/graph/operator.hpp"

namespace voxmill::pattern {

/// Whole-axis, for float32 or float64. A linear recursion that runs along each line and then back.
///
/// A state is two pairs of numbers. It *absorbs* a sample v: with g = gain * v, each pair (a, b)
/// becomes (fma(m0, a, fma(m1, b, g)), fma(m3, b, m2 * a)), by its four numbers of `matrices`.
/// Each direction starts `lead` samples outside the line, from `steady` times the sample there, and
/// absorbs every sample from that one on.
///
/// A result starts from 0, and takes in by fma `forward` times the forward state that has just
/// absorbed its sample, and then `backward` times the backward state that is about to.
///
/// A state that decays would stay denormal for ever, which is slow. So wherever a direction passes
/// between samples `kStretch` * n - 1 and `kStretch` * n of the line, tiny numbers in it become 0.
struct Recursion final : Operator {
  static constexpr std::int64_t kStretch = 32;
  static constexpr std::int64_t kLongestLead = 1 << 20;

  Axis axis = kX;
  double gain = 1;
  std::array<double, 8> matrices{};
  std::array<double, 4> steady{};
  std::array<double, 4> forward{};
  std::array<double, 4> backward{};
  std::int64_t lead = 0;
  Border border = Border::nearest;
  /// The bits of the sample that a constant border holds.
  std::uint64_t outside = 0;

  /// From `gain` to `backward`, in that order.
  std::vector<double> numbers() const;

  std::string describe() const override;
  Traits traits() const override;
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;
};

}  // namespace voxmill::pattern
