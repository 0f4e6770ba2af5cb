// Read once for each instruction set, as vectors.hpp is.
#if defined(VOXMILL_LARGEST_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXMILL_LARGEST_HPP
#undef VOXMILL_LARGEST_HPP
#else
#define VOXMILL_LARGEST_HPP
#endif

#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {

/// The largest keys seen so far in a few vectors side by side.
template <class T, int kWidth = 4>
struct Largest {
  static constexpr std::int64_t kBytes = kWidth * kVectorBytes<T>;

  HWY_INLINE Largest() { UNROLL for (int i = 0; i < kWidth; ++i) vectors[i] = hn::Zero(Tag<T>()); }
  HWY_INLINE explicit Largest(const std::byte* from) {
    UNROLL for (int i = 0; i < kWidth; ++i) vectors[i] = load<T>(from + i * kVectorBytes<T>);
  }
  HWY_INLINE void take(const std::byte* from) {
    UNROLL for (int i = 0; i < kWidth; ++i) {
      vectors[i] = hn::Max(vectors[i], load<T>(from + i * kVectorBytes<T>));
    }
  }

  Vector<T> vectors[kWidth];
};

}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
