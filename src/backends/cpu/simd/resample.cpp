// Weighted sums across rows, and along a row by shuffling the lanes of a few whole vectors.
#include "backends/cpu/simd/resample.hpp"

#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/resample.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

constexpr int kVectors = 4;

/// Calls `take(at, sums)` for each vector of the blend.
template <class T>
HWY_INLINE void blend_rows(const Blend& blend, std::int64_t bytes, const auto& take) {
  const std::span rows(blend.rows);
  const std::span weights(blend.weights);
  for (std::int64_t at = 0; at < bytes; at += kVectors * kVectorBytes<T>) {
    blend.lookahead->advance();
    Vector<T> sums[kVectors];
    UNROLL for (auto& sum : sums) sum = hn::Set(Tag<T>(), T(-0.0));
    for (std::size_t k = 0; k < rows.size(); ++k) {
      const Vector<T> weight = hn::Set(Tag<T>(), static_cast<T>(weights[k]));
      UNROLL for (int v = 0; v < kVectors; ++v) {
        sums[v] = fused(weight, load<T>(rows[k] + at + v * kVectorBytes<T>), sums[v]);
      }
    }
    UNROLL for (int v = 0; v < kVectors; ++v) take(at + v * kVectorBytes<T>, sums[v]);
  }
}

template <class T>
void across(const Blend& blend, std::byte* out, std::int64_t bytes) {
  blend_rows<T>(blend, bytes,
                [out](std::int64_t at, Vector<T> sum) HWY_ATTR { store<T>(sum, out + at); });
}

template <class T>
void compete(const Blend& blend, std::int64_t number, std::byte* best, std::byte* numbers,
             std::int64_t bytes) {
  const Vector<T> own = hn::Set(Tag<T>(), static_cast<T>(number));
  blend_rows<T>(blend, bytes, [&, best, numbers](std::int64_t at, Vector<T> sum) HWY_ATTR {
    const Vector<T> old = load<T>(best + at);
    const auto wins = hn::AndNot(sum <= old, hn::Eq(old, old));
    store<T>(hn::IfThenElse(wins, sum, old), best + at);
    store<T>(hn::IfThenElse(wins, own, load<T>(numbers + at)), numbers + at);
  });
}

/// Each lane takes its samples from `kParts` vectors or, with none, from anywhere.
template <class T, int kParts>
void shuffle(const std::byte* row, const RowTaps& taps, std::byte* out, Lookahead& lookahead) {
  using Signed = hwy::MakeSigned<T>;
  constexpr Tag<T> d;
  constexpr Tag<Signed> di;
  const std::int64_t width = taps.width;
  const std::int64_t step = taps.channels * std::int64_t{sizeof(T)};
  const std::byte* weights = taps.weights.data();
  const std::byte* indices = taps.indices.data();
  for (const std::int64_t base : taps.bases) {
    lookahead.advance();
    const Vector<Signed> index = load<Signed>(indices);
    const auto lanes = hn::IndicesFromVec(d, hn::And(index, hn::Set(di, kLanes<T> - 1)));
    const std::byte* from = row + base * std::int64_t{sizeof(T)};
    Vector<T> sum = hn::Set(d, T(-0.0));
    for (std::int64_t k = 0; k < width; ++k, from += step, weights += kVectorBytes<T>) {
      Vector<T> samples = kParts == 0 ? hn::GatherIndex(d, reinterpret_cast<const T*>(from), index)
                                      : hn::TableLookupLanes(load<T>(from), lanes);
      UNROLL for (int part = 1; part < kParts; ++part) {
        const auto is_later = hn::RebindMask(d, index > hn::Set(di, part * kLanes<T> - 1));
        const Vector<T> later = load<T>(from + part * kVectorBytes<T>);
        samples = hn::IfThenElse(is_later, hn::TableLookupLanes(later, lanes), samples);
      }
      const Vector<T> weight = load<T>(weights);
      sum = hn::IfThenElse(weight != hn::Zero(d), fused(weight, samples, sum), sum);
    }
    store<T>(sum, out);
    indices += kVectorBytes<T>;
    out += kVectorBytes<T>;
  }
}

template <class T>
void blend_voxels(const std::byte* row, const RowTaps& taps, std::byte* out, Lookahead& lookahead) {
  const std::int64_t width = taps.width;
  const std::int64_t step = taps.channels * std::int64_t{sizeof(T)};
  const auto* weights = reinterpret_cast<const T*>(taps.weights.data());
  for (const std::int64_t base : taps.bases) {
    lookahead.advance();
    const std::byte* from = row + base * std::int64_t{sizeof(T)};
    for (std::int64_t at = 0; at < step; at += kVectorBytes<T>) {
      Vector<T> sum = hn::Set(Tag<T>(), T(-0.0));
      for (std::int64_t k = 0; k < width; ++k) {
        if (weights[k] == 0) continue;
        sum = fused(hn::Set(Tag<T>(), weights[k]), load<T>(from + k * step + at), sum);
      }
      store<T>(sum, out + at);
    }
    weights += width;
    out += step;
  }
}

template <class T>
void along(const std::byte* row, const RowTaps& taps, std::byte* out, Lookahead& lookahead) {
  constexpr std::array kByMethod{shuffle<T, 1>, shuffle<T, 2>, shuffle<T, 4>, shuffle<T, 0>,
                                 blend_voxels<T>};
  kByMethod[static_cast<std::size_t>(taps.method)](row, taps, out, lookahead);
}

template <class T>
constexpr ResampleKernels kKernels{kLanes<T>, along<T>, across<T>, compete<T>};

ResampleKernels resampling(PixelType type) {
  return size_of(type) == 8 ? kKernels<double> : kKernels<float>;
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(resampling);

ResampleKernels find_resampling(PixelType type) { return HWY_DYNAMIC_DISPATCH(resampling)(type); }

}  // namespace voxmill::cpu
#endif
