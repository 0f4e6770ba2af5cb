// Read once for each instruction set, as vectors.hpp is.
#if defined(VOXMILL_MASK_BITS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXMILL_MASK_BITS_HPP
#undef VOXMILL_MASK_BITS_HPP
#else
#define VOXMILL_MASK_BITS_HPP
#endif

#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {

/// A bit for each of 64 samples. `holds` gives the mask of the vector at an address.
template <class T>
HWY_INLINE std::uint64_t bits_where(const T* samples, const auto& holds) {
  std::uint64_t bits = 0;
  UNROLL for (int i = 0; i < 64; i += kLanes<T>) {
    std::uint64_t part = 0;
    hn::StoreMaskBits(Tag<T>(), holds(samples + i), reinterpret_cast<std::uint8_t*>(&part));
    bits |= part << i;
  }
  return bits;
}

}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
