// Ranks of boxes of bytes, at a cost that does not depend on their width or height. Each column of
// the box has a histogram, and the box's is their running sum (Perreault and Hébert, "Median
// filtering in constant time", 2007). All are cumulative, so a rank is a count of bins, with no
// search.
#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/counting.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/ranks.hpp"
#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

using Byte = std::uint8_t;
using Sum = std::int16_t;

constexpr std::int64_t kByteVectors = kBins / kLanes<Byte>;
constexpr std::int64_t kSumVectors = kBins / kLanes<Sum>;

/// The cumulative histogram of the one key `k` begins at `kBins - k`.
constexpr auto kSteps = [] {
  std::array<Byte, 2 * kBins> steps{};
  std::fill(steps.begin() + kBins, steps.end(), 1);
  return steps;
}();

HWY_INLINE const Byte* step_at(std::byte key) {
  return kSteps.data() + kBins - static_cast<int>(key);
}

/// Gives a column the keys at `top + gained`, and takes those at `top` from it if `kLoses`.
template <bool kLoses>
HWY_INLINE void move_column(Byte* column, const std::byte* top, std::int64_t gained,
                            std::span<const std::int64_t> layers) {
  constexpr Tag<Byte> d;
  Vector<Byte> counts[kByteVectors];
  _Pragma("GCC unroll 16") for (int i = 0; i < kByteVectors; ++i) counts[i] =
      hn::LoadU(d, column + i * kLanes<Byte>);
  for (const std::int64_t layer : layers) {
    const Byte* const in = step_at(top[layer + gained]);
    const Byte* const out = step_at(top[layer]);
    _Pragma("GCC unroll 16") for (int i = 0; i < kByteVectors; ++i) {
      counts[i] += hn::LoadU(d, in + i * kLanes<Byte>);
      if constexpr (kLoses) counts[i] -= hn::LoadU(d, out + i * kLanes<Byte>);
    }
  }
  _Pragma("GCC unroll 16") for (int i = 0; i < kByteVectors; ++i)
      hn::StoreU(counts[i], d, column + i * kLanes<Byte>);
}

HWY_INLINE Vector<Sum> widened(const Byte* column, int i) {
  return hn::PromoteTo(Tag<Sum>(),
                       hn::LoadU(hn::Rebind<Byte, Tag<Sum>>(), column + i * kLanes<Sum>));
}

void count_box(const ByteBox& box, const std::byte* corner, std::byte* memory, std::int64_t pixels,
               Rows out) {
  constexpr Tag<Sum> d;
  const std::span<const std::int64_t> layers = box.layers;
  const std::int64_t width = box.width;
  const std::int64_t step = box.step;
  const std::int64_t depth = box.height * box.pitch;
  auto* const columns = reinterpret_cast<Byte*>(memory);
  std::fill_n(columns, (pixels + width - 1) * kBins, 0);
  for (std::int64_t x = 0; x < pixels + width - 1; ++x) {
    for (std::int64_t row = 0; row < depth; row += box.pitch) {
      move_column<false>(columns + x * kBins, corner + x * step, row, layers);
    }
  }
  for (std::int64_t y = 0; y < out.count; ++y, corner += box.pitch, out.data += out.pitch) {
    // Negative for the keys below the answer.
    Vector<Sum> sums[kSumVectors];
    _Pragma("GCC unroll 32") for (Vector<Sum>& sum : sums) sum =
        hn::Set(d, static_cast<Sum>(-box.rank - 1));
    for (std::int64_t x = 1 - width; x < pixels; ++x) {
      const Byte* const gained = columns + (x + width - 1) * kBins;
      _Pragma("GCC unroll 32") for (int i = 0; i < kSumVectors; ++i) sums[i] += widened(gained, i);
      if (x < 0) continue;
      Byte* const lost = columns + x * kBins;
      std::size_t answer = 0;
      _Pragma("GCC unroll 32") for (int i = 0; i < kSumVectors; ++i) {
        answer += hn::CountTrue(d, sums[i] < hn::Zero(d));
        sums[i] -= widened(lost, i);
      }
      out.data[x * step] = static_cast<std::byte>(answer);
      if (y + 1 < out.count) move_column<true>(lost, corner + x * step, depth, layers);
    }
    for (std::int64_t x = pixels; y + 1 < out.count && x < pixels + width - 1; ++x) {
      move_column<true>(columns + x * kBins, corner + x * step, depth, layers);
    }
  }
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(count_box);

void rank_bytes(const ByteBox& box, const std::byte* corner, std::byte* memory, std::int64_t pixels,
                const Rows& out) {
  HWY_DYNAMIC_DISPATCH(count_box)(box, corner, memory, pixels, out);
}

}  // namespace voxmill::cpu
#endif
