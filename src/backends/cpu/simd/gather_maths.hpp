// backends/gather.inc for the instruction set that is being built.
#if defined(VOXMILL_GATHER_MATHS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXMILL_GATHER_MATHS_HPP
#undef VOXMILL_GATHER_MATHS_HPP
#else
#define VOXMILL_GATHER_MATHS_HPP
#endif

#include "backends/cpu/simd/gather.hpp"
#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {

inline constexpr int kMostTaps = 6;

template <class Real>
struct GatherMaths {
  using Position = std::int64_t;
#define INLINE static HWY_INLINE
#define REAL_FMA std::fma
#include "backends/gather.inc"
#undef REAL_FMA
#undef INLINE

  /// The weights of `taps` taps for each of `kCount` fractions.
  template <int kCount>
  static HWY_INLINE void set_weights(int taps, const Real* HWY_RESTRICT fractions,
                                     Real* HWY_RESTRICT weights) {
    if (taps == 1) std::fill_n(weights, kCount, Real{1});
    if (taps == 2) each<kCount, linear_weights>(fractions, weights);
    if (taps == 4) each<kCount, cubic_weights>(fractions, weights);
    if (taps == 6) each<kCount, lanczos_weights>(fractions, weights);
  }

 private:
  template <int kCount, auto function>
  static HWY_INLINE void each(const Real* HWY_RESTRICT fractions, Real* HWY_RESTRICT weights) {
    _Pragma("GCC unroll 1") for (int i = 0; i < kCount; ++i) {
      function(fractions[i], weights + i, kCount);
    }
  }
};

}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
