#include "backends/cpu/simd/blending.hpp"

#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/blending.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

constexpr Tag<float> kFloats;
constexpr Tag<std::int32_t> kIntegers;

HWY_INLINE Vector<float> mixed(Vector<float> a, Vector<float> b, Vector<float> weight) {
  return a + weight * (b - a);
}

void mix(const float* a, const float* b, float weight, float* out, std::int64_t count) {
  for (std::int64_t i = 0; i < count; i += kLanes<float>) {
    hn::StoreU(
        mixed(hn::LoadU(kFloats, a + i), hn::LoadU(kFloats, b + i), hn::Set(kFloats, weight)),
        kFloats, out + i);
  }
}

HWY_INLINE Vector<std::int32_t> clamped(const std::int32_t* positions, std::int32_t last) {
  return hn::Min(hn::Max(hn::LoadU(kIntegers, positions), hn::Zero(kIntegers)),
                 hn::Set(kIntegers, last));
}

#if HWY_TARGET == HWY_AVX3
/// A short row of entries in registers, where permutations cost a fraction of a gather.
class ShortRow {
 public:
  HWY_INLINE explicit ShortRow(const float* entries) : last_(_mm512_set1_ps(entries[256])) {
    UNROLL for (std::int64_t k = 0; k < 16; ++k) parts_[k] = _mm512_loadu_ps(entries + 16 * k);
  }

  HWY_INLINE Vector<float> operator[](Vector<std::int32_t> position) const {
    __m512 found[8];
    UNROLL for (std::int64_t k = 0; k < 8; ++k) {
      found[k] = _mm512_permutex2var_ps(parts_[2 * k], position.raw, parts_[2 * k + 1]);
    }
    UNROLL for (int gap = 1; gap < 8; gap *= 2) {
      const __mmask16 is_upper = _mm512_test_epi32_mask(position.raw, _mm512_set1_epi32(32 * gap));
      UNROLL for (int k = 0; k < 8; k += 2 * gap) {
        found[k] = _mm512_mask_blend_ps(is_upper, found[k], found[k + gap]);
      }
    }
    return {_mm512_mask_blend_ps(_mm512_test_epi32_mask(position.raw, _mm512_set1_epi32(256)),
                                 found[0], last_)};
  }

 private:
  __m512 parts_[16];
  __m512 last_;
};

/// Takes the vectors from `first` on that lie between the same two cells, and returns their end.
HWY_INLINE std::int64_t permute(const float* entries, const Columns& columns,
                                const std::int32_t* positions, float* out, std::int64_t first,
                                std::int64_t count) {
  const auto [lower, upper, weights, last] = columns;
  const auto start = hn::Set(kIntegers, lower[first]);
  std::int64_t end = first;
  while (end < count && hn::AllTrue(kIntegers, hn::LoadU(kIntegers, lower + end) == start))
    end += kLanes<float>;
  if (end == first) return end;
  const ShortRow a(entries + lower[first]);
  for (std::int64_t i = first; i < end; i += kLanes<float>)
    hn::StoreU(a[clamped(positions + i, last)], kFloats, out + i);
  const ShortRow b(entries + upper[first]);
  for (std::int64_t i = first; i < end; i += kLanes<float>) {
    hn::StoreU(mixed(hn::LoadU(kFloats, out + i), b[clamped(positions + i, last)],
                     hn::LoadU(kFloats, weights + i)),
               kFloats, out + i);
  }
  return end;
}
#endif

void look_up(const float* entries, const Columns& columns, const std::int32_t* positions,
             float* out, std::int64_t count) {
  const auto [lower, upper, weights, last] = columns;
  for (std::int64_t i = 0; i < count;) {
#if HWY_TARGET == HWY_AVX3
    const std::int64_t end =
        last < kShortRow ? permute(entries, columns, positions, out, i, count) : i;
    if (std::exchange(i, end) < end) continue;
#endif
    const auto position = clamped(positions + i, last);
    const auto a = hn::GatherIndex(kFloats, entries, position + hn::LoadU(kIntegers, lower + i));
    const auto b = hn::GatherIndex(kFloats, entries, position + hn::LoadU(kIntegers, upper + i));
    hn::StoreU(mixed(a, b, hn::LoadU(kFloats, weights + i)), kFloats, out + i);
    i += kLanes<float>;
  }
}

BlendKernels blending() { return {mix, look_up}; }

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(blending);

BlendKernels find_blending() { return HWY_DYNAMIC_DISPATCH(blending)(); }

}  // namespace voxmill::cpu
#endif
