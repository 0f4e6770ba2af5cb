#include "backends/cpu/simd/likeness.hpp"

#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/likeness.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/reals.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

using pattern::Likeness;
using Neighbours = std::span<const Likeness::Neighbour>;

/// Both kernels take a brick in columns, `kWidth` vectors wide.
template <class T, int kWidth>
struct Kernels {
  using Real = Reals<T, kWidth>;
  static constexpr std::int64_t kSize = sizeof(T);
  static constexpr std::int64_t kCell = Real::kBytes;

#include "backends/falloff.inc"

  INLINE std::byte* output_row(const Brick& brick, std::int64_t row, std::int64_t channel) {
    return brick.output + (row * brick.output_channels + channel) * brick.pitch;
  }

  /// Without patches the sums stay in registers. No start is below 1/2.
  template <int kChannels>
  static void by_voxels(const Likeness& /*likeness*/, Neighbours neighbours, const Brick& brick,
                        std::byte* /*work*/) {
    for (std::int64_t x = 0; x < brick.bytes; x += kCell) {
      for (std::int64_t y = 0; y < brick.rows; ++y) {
        const std::int64_t at = brick.corner + y * brick.pitch + x;
        Real own[kChannels], sums[kChannels], d[kChannels], weights = REAL(0);
        UNROLL for (int c = 0; c < kChannels; ++c) {
          own[c] = Real::at(brick.input[0] + at + c * brick.channel_pitch);
          sums[c] = REAL(0);
        }
        for (const auto& [dz, dy, dx, start] : neighbours) {
          const std::byte* other = brick.input[dz] + at + dy * brick.pitch + dx * kSize;
          Real total = REAL(start);
          UNROLL for (int c = 0; c < kChannels; ++c) {
            d[c] = Real::at(other + c * brick.channel_pitch) - own[c];
            total = fused(d[c], d[c], total);
          }
          const Real weight = falloff(total.at_most(1));
          weights = weights + weight;
          UNROLL for (int c = 0; c < kChannels; ++c) sums[c] = fused(weight, d[c], sums[c]);
        }
        UNROLL for (int c = 0; c < kChannels; ++c) {
          (sums[c] * (REAL(1) / weights)).put(output_row(brick, y, c) + x);
        }
      }
    }
  }

  /// The patches of a column share their rows and planes, whose totals are in *cells* of its width.
  struct Column {
    INLINE Real add_up(const std::byte* first, std::int64_t count, std::int64_t step) {
      Real sum = Real::at(first);
      for (std::int64_t k = 1; k < count; ++k) sum = sum + Real::at(first + k * step);
      return sum;
    }

    /// The totals of one plane of the patches, for each row of the brick.
    HWY_INLINE void sum_plane(const std::byte* own, const std::byte* other, Real start,
                              std::byte* to) const {
      for (std::int64_t y = -patch[kY]; y < brick.rows + patch[kY]; ++y) {
        Real row = start;
        for (std::int64_t x = -patch[kX]; x <= patch[kX]; ++x) {
          std::int64_t at = y * brick.pitch + x * kSize;
          for (std::int64_t c = 0; c < channels; ++c, at += brick.channel_pitch) {
            const Real d = Real::at(other + at) - Real::at(own + at);
            row = fused(d, d, row);
          }
        }
        row.put(rows + (y + patch[kY]) * kCell);
      }
      for (std::int64_t y = 0; y < brick.rows; ++y)
        add_up(rows + y * kCell, 2 * patch[kY] + 1, kCell).put(to + y * kCell);
    }

    HWY_INLINE void add(const Likeness::Neighbour& neighbour) const {
      const std::int64_t plane = brick.rows * kCell;
      const std::int64_t shift = neighbour.y * brick.pitch + neighbour.x * kSize;
      for (std::int64_t z = -patch[kZ]; z < brick.planes + patch[kZ]; ++z) {
        sum_plane(brick.input[z] + corner, brick.input[z + neighbour.z] + corner + shift,
                  REAL(neighbour.start), planes + (z + patch[kZ]) * plane);
      }
      std::byte* sum = sums;
      for (std::int64_t z = 0; z < brick.planes; ++z) {
        const std::byte* own = brick.input[z] + corner;
        const std::byte* other = brick.input[z + neighbour.z] + corner + shift;
        for (std::int64_t y = 0; y < brick.rows; ++y) {
          const Real total = add_up(planes + z * plane + y * kCell, 2 * patch[kZ] + 1, plane);
          const Real weight = falloff(total.at_most(1).at_least(0.5));
          (Real::at(sum) + weight).put(sum);
          sum += kCell;
          for (std::int64_t c = 0; c < channels; ++c, sum += kCell) {
            const std::int64_t at = y * brick.pitch + c * brick.channel_pitch;
            fused(weight, Real::at(other + at) - Real::at(own + at), Real::at(sum)).put(sum);
          }
        }
      }
    }

    HWY_INLINE void finish(std::int64_t x) const {
      for (std::int64_t row = 0; row < brick.planes * brick.rows; ++row) {
        const std::byte* sum = sums + row * (1 + channels) * kCell;
        const Real reciprocal = REAL(1) / Real::at(sum);
        for (std::int64_t c = 0; c < channels; ++c)
          (Real::at(sum + (1 + c) * kCell) * reciprocal).put(output_row(brick, row, c) + x);
      }
    }

    Brick brick;
    Index patch;
    std::int64_t channels;
    std::int64_t corner;
    std::byte* rows;
    std::byte* planes = rows + (brick.rows + 2 * patch[kY]) * kCell;
    /// For each output, the weights and then each channel's differences.
    std::byte* sums = planes + (brick.planes + 2 * patch[kZ]) * brick.rows * kCell;
  };

  static void by_patches(const Likeness& likeness, Neighbours neighbours, const Brick& brick,
                         std::byte* work) {
    for (std::int64_t x = 0; x < brick.bytes; x += kCell) {
      const Column column{brick, likeness.patch, likeness.channels, brick.corner + x, work};
      std::memset(column.sums, 0, brick.planes * brick.rows * (1 + likeness.channels) * kCell);
      for (const Likeness::Neighbour& neighbour : neighbours) column.add(neighbour);
      column.finish(x);
    }
  }
};

LikenessKernel likeness_kernel(const Likeness& likeness, PixelType type) {
  constexpr int kWide = kRegisters / 8;
  if (type == PixelType::float64) return Kernels<double, kWide>::by_patches;
  const bool is_plain = likeness.patch == Index{} && likeness.start >= 0.5;
  if (is_plain && likeness.channels == 1) return Kernels<float, kWide>::by_voxels<1>;
  if (is_plain && likeness.channels == 3) return Kernels<float, kWide / 2>::by_voxels<3>;
  return Kernels<float, kWide>::by_patches;
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(likeness_kernel);

LikenessKernel find_likeness(const pattern::Likeness& likeness, PixelType type) {
  return HWY_DYNAMIC_DISPATCH(likeness_kernel)(likeness, type);
}

}  // namespace voxmill::cpu
#endif
