// What backends/falloff.inc and backends/recursion.inc are written in. They are included in a
// template whose `Real` is a vector of `T`.
#if defined(VOXMILL_REALS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXMILL_REALS_HPP
#undef VOXMILL_REALS_HPP
#else
#define VOXMILL_REALS_HPP
#endif

#include "backends/cpu/simd/vectors.hpp"

#define INLINE static HWY_INLINE
#define REAL(number) hn::Set(Tag<T>(), static_cast<T>(number))
#define IS_DOUBLE (sizeof(T) == 8)

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {

template <class V>
HWY_INLINE V with_exponent(V a, V b) {
  const hn::DFromV<V> floats;
  const hn::RebindToUnsigned<decltype(floats)> words;
  constexpr int kFractionBits = std::numeric_limits<hn::TFromV<V>>::digits - 1;
  return hn::BitCast(floats,
                     hn::BitCast(words, a) + hn::ShiftLeft<kFractionBits>(hn::BitCast(words, b)));
}

template <class V>
HWY_INLINE V zero_below(V a, V least) {
  return hn::IfThenZeroElse(hn::Abs(a) < least, a);
}

/// Clamps to between 0 and 1; NaN gives 0.
template <class V>
HWY_INLINE V saturated(V a) {
  const hn::DFromV<V> floats;
  return hn::IfThenElseZero(a > hn::Zero(floats), hn::Min(a, hn::Set(floats, 1)));
}

}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
