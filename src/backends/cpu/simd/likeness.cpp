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

template <class T>
struct Kernels {
  using Real = Vector<T>;
  static constexpr std::int64_t kSize = sizeof(T);

#include "backends/falloff.inc"

  INLINE Real weight_of(Real total) { return falloff(saturated(total), 1, -1); }
  INLINE Real nth(const std::byte* from, int i) { return load<T>(from + i * kVectorBytes<T>); }

  INLINE std::byte* output_row(const Brick& brick, std::int64_t z, std::int64_t y,
                               std::int64_t channel) {
    return brick.output + ((z * brick.rows + y) * brick.output_channels + channel) * brick.pitch;
  }

  /// Without patches, the sums of `kWidth` vectors stay in registers.
  template <int kChannels, int kWidth>
  static void by_voxels(const Likeness& likeness, const double* starts, const Brick& brick,
                        std::byte* /*work*/) {
    const auto [rt, rz, ry, rx, rc] = likeness.search;
    for (std::int64_t x = 0; x < brick.bytes; x += kWidth * kVectorBytes<T>) {
      for (std::int64_t y = 0; y < brick.rows; ++y) {
        const std::int64_t at = brick.corner + y * brick.pitch + x;
        Real own[kWidth][kChannels], sums[kWidth][kChannels], weights[kWidth];
        UNROLL for (int i = 0; i < kWidth; ++i) {
          weights[i] = REAL(0);
          UNROLL for (int c = 0; c < kChannels; ++c) {
            own[i][c] = nth(brick.input[0] + at + c * brick.channel_pitch, i);
            sums[i][c] = REAL(0);
          }
        }
        const double* next = starts;
        for (std::int64_t dz = -rz; dz <= rz; ++dz) {
          for (std::int64_t dx = -rx; dx <= rx; ++dx) {
            const std::byte* other = brick.input[dz] + at + dx * kSize - ry * brick.pitch;
            for (std::int64_t dy = -ry; dy <= ry; ++dy, other += brick.pitch) {
              const Real start = REAL(*next++);
              UNROLL for (int i = 0; i < kWidth; ++i) {
                Real d[kChannels], total = start;
                UNROLL for (int c = 0; c < kChannels; ++c) {
                  d[c] = nth(other + c * brick.channel_pitch, i) - own[i][c];
                  total = fused(hn::Neg(d[c]), d[c], total);
                }
                const Real weight = weight_of(total);
                weights[i] += weight;
                UNROLL for (int c = 0; c < kChannels; ++c) sums[i][c] =
                    fused(weight, d[c], sums[i][c]);
              }
            }
          }
        }
        UNROLL for (int i = 0; i < kWidth; ++i) UNROLL for (int c = 0; c < kChannels; ++c) {
          store<T>(sums[i][c] * (REAL(1) / weights[i]),
                   output_row(brick, 0, y, c) + x + i * kVectorBytes<T>);
        }
      }
    }
  }

  /// A column of a brick, `kWidth` vectors wide, whose patches share their rows and planes. Its
  /// sums are in *cells* of that width.
  struct Column {
    static constexpr int kWidth = 2;
    static constexpr std::int64_t kCell = kWidth * kVectorBytes<T>;
    using Cell = Real[kWidth];

    INLINE void add_up(const std::byte* first, std::int64_t count, std::int64_t step, Cell& sum) {
      UNROLL for (int i = 0; i < kWidth; ++i) sum[i] = nth(first, i);
      for (std::int64_t k = 1; k < count; ++k) {
        UNROLL for (int i = 0; i < kWidth; ++i) sum[i] += nth(first + k * step, i);
      }
    }

    /// The totals of one plane of the patches, for each row of the brick.
    HWY_INLINE void sum_plane(const std::byte* own, const std::byte* other, Real start,
                              std::byte* to) const {
      for (std::int64_t y = -patch[kY]; y < brick.rows + patch[kY]; ++y) {
        Cell row;
        UNROLL for (Real& each : row) each = start;
        for (std::int64_t x = -patch[kX]; x <= patch[kX]; ++x) {
          std::int64_t at = y * brick.pitch + x * kSize;
          for (std::int64_t c = 0; c < channels; ++c, at += brick.channel_pitch) {
            UNROLL for (int i = 0; i < kWidth; ++i) {
              const Real d = nth(other + at, i) - nth(own + at, i);
              row[i] = fused(hn::Neg(d), d, row[i]);
            }
          }
        }
        store_all<T>(row, rows + (y + patch[kY]) * kCell, false);
      }
      for (std::int64_t y = 0; y < brick.rows; ++y) {
        Cell sum;
        add_up(rows + y * kCell, 2 * patch[kY] + 1, kCell, sum);
        store_all<T>(sum, to + y * kCell, false);
      }
    }

    /// `shift` is the bytes from a sample to its neighbour, in the plane `dz` further on.
    HWY_INLINE void add_neighbour(std::int64_t dz, std::int64_t shift, Real start) const {
      const std::int64_t plane = brick.rows * kCell;
      for (std::int64_t z = -patch[kZ]; z < brick.planes + patch[kZ]; ++z) {
        sum_plane(brick.input[z] + corner, brick.input[z + dz] + corner + shift, start,
                  planes + (z + patch[kZ]) * plane);
      }
      std::byte* sum = sums;
      for (std::int64_t z = 0; z < brick.planes; ++z) {
        const std::byte* own = brick.input[z] + corner;
        const std::byte* other = brick.input[z + dz] + corner + shift;
        for (std::int64_t y = 0; y < brick.rows; ++y) {
          Cell weight, next;
          add_up(planes + z * plane + y * kCell, 2 * patch[kZ] + 1, plane, weight);
          UNROLL for (int i = 0; i < kWidth; ++i) {
            weight[i] = weight_of(weight[i]);
            next[i] = nth(sum, i) + weight[i];
          }
          store_all<T>(next, std::exchange(sum, sum + kCell), false);
          for (std::int64_t c = 0; c < channels; ++c, sum += kCell) {
            const std::int64_t at = y * brick.pitch + c * brick.channel_pitch;
            UNROLL for (int i = 0; i < kWidth; ++i) next[i] =
                fused(weight[i], nth(other + at, i) - nth(own + at, i), nth(sum, i));
            store_all<T>(next, sum, false);
          }
        }
      }
    }

    HWY_INLINE void finish(std::int64_t x) const {
      for (std::int64_t row = 0; row < brick.planes * brick.rows; ++row) {
        const std::byte* sum = sums + row * (1 + channels) * kCell;
        for (std::int64_t c = 0; c < channels; ++c) {
          Cell result;
          UNROLL for (int i = 0; i < kWidth; ++i) result[i] =
              nth(sum + (1 + c) * kCell, i) * (REAL(1) / nth(sum, i));
          store_all<T>(result, output_row(brick, 0, row, c) + x, false);
        }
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

  static void by_patches(const Likeness& likeness, const double* starts, const Brick& brick,
                         std::byte* work) {
    const auto [rt, rz, ry, rx, rc] = likeness.search;
    for (std::int64_t x = 0; x < brick.bytes; x += Column::kCell) {
      const Column column{brick, likeness.patch, likeness.channels, brick.corner + x, work};
      std::memset(column.sums, 0,
                  brick.planes * brick.rows * (1 + likeness.channels) * Column::kCell);
      const double* next = starts;
      for (std::int64_t dz = -rz; dz <= rz; ++dz) {
        for (std::int64_t dx = -rx; dx <= rx; ++dx) {
          for (std::int64_t dy = -ry; dy <= ry; ++dy)
            column.add_neighbour(dz, dy * brick.pitch + dx * kSize, REAL(*next++));
        }
      }
      column.finish(x);
    }
  }
};

LikenessKernel likeness_kernel(const Likeness& likeness, PixelType type) {
  if (type == PixelType::float64) return Kernels<double>::by_patches;
  using Floats = Kernels<float>;
  if (likeness.patch != Index{}) return Floats::by_patches;
  if (likeness.channels == 1) return Floats::by_voxels<1, kRegisters / 8>;
  return likeness.channels == 3 ? Floats::by_voxels<3, kRegisters / 16> : Floats::by_patches;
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
