#include "backends/cpu/simd/weighted_sums.hpp"

#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/weighted_sums.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

template <class T, int kRows, int kVectors>
HWY_INLINE void add_rows(const std::byte* const* slabs, std::int64_t start,
                         std::span<const Addend<T>> addends, const Rows out, Lookahead& lookahead) {
  constexpr std::int64_t kPiece = kVectors * kVectorBytes<T>;
  for (std::int64_t next = 0; next < out.bytes; next += kPiece) {
    const std::int64_t at = piece_start(next, kPiece, out);
    Vector<T> sums[kRows][kVectors];
    UNROLL for (auto& row : sums) { UNROLL for (auto& sum : row) sum = hn::Zero(Tag<T>()); }
    lookahead.advance();
    for (const Addend<T>& addend : addends) {
      const std::byte* from = slabs[addend.slab] + (start + at + addend.offset);
      Vector<T> samples[kVectors];
      UNROLL for (int v = 0; v < kVectors; ++v) samples[v] = load<T>(from + v * kVectorBytes<T>);
      UNROLL for (int i = 0; i < kRows; ++i) {
        if (HWY_UNLIKELY(kRows > 1 && (addend.takers >> i & 1) == 0)) continue;
        const Vector<T> weight = hn::Set(Tag<T>(), addend.weights[i]);
        UNROLL for (int v = 0; v < kVectors; ++v) sums[i][v] =
            fused(weight, samples[v], sums[i][v]);
      }
    }
    lookahead.advance();
    UNROLL for (int i = 0; i < kRows; ++i) {
      store_all<T>(sums[i], out.data + i * out.pitch + at, out.streamed);
    }
  }
}

template <class T>
HWY_INLINE void add_any(const std::byte* const* slabs, std::int64_t start,
                        std::span<const Addend<T>> addends, const Rows& out, Lookahead& lookahead) {
  if (out.count == 1) return add_rows<T, 1, 4>(slabs, start, addends, out, lookahead);
  add_rows<T, kSharingRows, kRegisters / 8>(slabs, start, addends, out, lookahead);
}

void add_floats(const std::byte* const* slabs, std::int64_t start,
                std::span<const Addend<float>> addends, const Rows& out, Lookahead& lookahead) {
  add_any(slabs, start, addends, out, lookahead);
}

void add_doubles(const std::byte* const* slabs, std::int64_t start,
                 std::span<const Addend<double>> addends, const Rows& out, Lookahead& lookahead) {
  add_any(slabs, start, addends, out, lookahead);
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(add_floats);
HWY_EXPORT(add_doubles);

template <>
void add_up(const std::byte* const* slabs, std::int64_t start,
            std::span<const Addend<float>> addends, const Rows& out, Lookahead& lookahead) {
  HWY_DYNAMIC_DISPATCH(add_floats)(slabs, start, addends, out, lookahead);
}

template <>
void add_up(const std::byte* const* slabs, std::int64_t start,
            std::span<const Addend<double>> addends, const Rows& out, Lookahead& lookahead) {
  HWY_DYNAMIC_DISPATCH(add_doubles)(slabs, start, addends, out, lookahead);
}

}  // namespace voxmill::cpu
#endif
