// What backends/falloff.inc and backends/recursion.inc are written in. They are included in a
// template whose `Real` is a `Reals`.
#if defined(VOXMILL_REALS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXMILL_REALS_HPP
#undef VOXMILL_REALS_HPP
#else
#define VOXMILL_REALS_HPP
#endif

#include "backends/cpu/simd/vectors.hpp"

#define INLINE static HWY_INLINE
#define REAL(number) Real::all(number)
#define LOW_SCALE 1
#define IS_DOUBLE (sizeof(T) == 8)

// The body of a function that gives `Reals`, of which vector `i` is `value`.
#define EACH_VECTOR(value)                                          \
  Reals<T, kCount> result;                                          \
  UNROLL for (int i = 0; i < kCount; ++i) result.part[i] = (value); \
  return result

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {

/// Vectors side by side. Each operation is done to all of them before the next, so that they hide
/// each other's latency.
template <class T, int kCount>
struct Reals {
  static constexpr std::int64_t kBytes = kCount * kVectorBytes<T>;

  INLINE Reals all(double number) { EACH_VECTOR(hn::Set(Tag<T>(), static_cast<T>(number))); }
  INLINE Reals at(const std::byte* from) { EACH_VECTOR(load<T>(from + i * kVectorBytes<T>)); }
  HWY_INLINE void put(std::byte* to) const { store_all<T>(part, to, false); }

  HWY_INLINE Reals operator+(const Reals& b) const { EACH_VECTOR(part[i] + b.part[i]); }
  HWY_INLINE Reals operator-(const Reals& b) const { EACH_VECTOR(part[i] - b.part[i]); }
  HWY_INLINE Reals operator*(const Reals& b) const { EACH_VECTOR(part[i] * b.part[i]); }
  HWY_INLINE Reals operator/(const Reals& b) const { EACH_VECTOR(part[i] / b.part[i]); }
  HWY_INLINE Reals at_most(T most) const { EACH_VECTOR(hn::Min(part[i], hn::Set(Tag<T>(), most))); }
  HWY_INLINE Reals at_least(T least) const {
    EACH_VECTOR(hn::Max(part[i], hn::Set(Tag<T>(), least)));
  }

  Vector<T> part[kCount];
};

template <class T, int kCount>
HWY_INLINE Reals<T, kCount> fused(Reals<T, kCount> a, Reals<T, kCount> b, Reals<T, kCount> c) {
  EACH_VECTOR(fused(a.part[i], b.part[i], c.part[i]));
}

template <class T, int kCount>
HWY_INLINE Reals<T, kCount> low_part(Reals<T, kCount> a, int count) {
  using Word = hwy::MakeUnsigned<T>;
  const auto mask = hn::BitCast(Tag<T>(), hn::Set(Tag<Word>(), ~Word{0} << count));
  EACH_VECTOR(a.part[i] - (a.part[i] & mask));
}

template <class T, int kCount>
HWY_INLINE Reals<T, kCount> less_shifted(Reals<T, kCount> a, Reals<T, kCount> b, int count) {
  const Tag<hwy::MakeUnsigned<T>> words;
  EACH_VECTOR(hn::BitCast(Tag<T>(), hn::BitCast(words, a.part[i]) -
                                        hn::ShiftLeftSame(hn::BitCast(words, b.part[i]), count)));
}

template <class T, int kCount>
HWY_INLINE Reals<T, kCount> zero_below(Reals<T, kCount> a, Reals<T, kCount> least) {
  EACH_VECTOR(hn::IfThenZeroElse(hn::Abs(a.part[i]) < least.part[i], a.part[i]));
}

}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
