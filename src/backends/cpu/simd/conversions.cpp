// Conversions between pixel types.
#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/conversions.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

template <class To, class From>
HWY_INLINE To rounded(From a) {
  using Limits = std::numeric_limits<To>;
  constexpr auto kLow = static_cast<From>(Limits::min());
  constexpr auto kHigh = static_cast<From>(Limits::max());
  From whole = std::rint(a == a ? a : From{0});  // NOLINT(misc-redundant-expression): NaN.
  whole = whole > kLow ? whole : kLow;
  if constexpr (Limits::digits <= std::numeric_limits<From>::digits) {
    return static_cast<To>(whole < kHigh ? whole : kHigh);
  } else {
    // kHigh was rounded up, to the first number that does not fit.
    const auto fitting = static_cast<To>(whole < kHigh ? whole : From{0});
    return whole < kHigh ? fitting : Limits::max();
  }
}

template <class To, class From>
HWY_INLINE To saturated(From a) {
  using Limits = std::numeric_limits<To>;
  if constexpr (std::cmp_less(std::numeric_limits<From>::min(), Limits::min())) {
    a = std::max(a, static_cast<From>(Limits::min()));
  }
  if constexpr (std::cmp_greater(std::numeric_limits<From>::max(), Limits::max())) {
    a = std::min(a, static_cast<From>(Limits::max()));
  }
  return static_cast<To>(a);
}

template <class To, class From>
HWY_INLINE To cast(From a) {
  return static_cast<To>(a);
}

template <class From>
HWY_INLINE std::uint8_t is_not_zero(From a) {
  return a != 0;
}

template <class To, class From>
Step::Kernel conversion_between() {
  if constexpr (std::is_same_v<To, bool>) {
    return elementwise<is_not_zero<From>>;
  } else if constexpr (std::is_floating_point_v<To>) {
    return elementwise<cast<To, From>>;
  } else if constexpr (std::is_floating_point_v<From>) {
    return elementwise<rounded<To, From>>;
  } else {
    return elementwise<saturated<To, From>>;
  }
}

Step::Kernel conversion(expr::Op op, PixelType from, PixelType to) {
  if (op == expr::Op::reinterpret) {
    return with_unsigned(from, [to]<class From>(From) {
      return with_unsigned(
          to, []<class To>(To) -> Step::Kernel { return elementwise<cast<To, From>>; });
    });
  }
  return with_sample(from, [to]<class From>(From) {
    return with_sample(to, []<class To>(To) { return conversion_between<To, Stored<From>>(); });
  });
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(conversion);

Step::Kernel find_conversion(expr::Op op, PixelType from, PixelType to) {
  return HWY_DYNAMIC_DISPATCH(conversion)(op, from, to);
}

}  // namespace voxmill::cpu
#endif
