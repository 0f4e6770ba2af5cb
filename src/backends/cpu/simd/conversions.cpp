// Conversions between pixel types.
#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/conversions.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

constexpr bool kHasVectors = HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128;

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

/// The same for the common pairs of types, on which compilers spend many masks.
template <class To, class From>
void round_all(const Step& step, const Operand* values, std::int64_t count) {
  constexpr Tag<From> from;
  constexpr hn::Rebind<To, Tag<From>> to;
  const Operand in = values[step.operands[0]];
  auto* out = reinterpret_cast<To*>(values[step.result].data);
  for (std::int64_t group = 0; group < count; group += kGroup) {
    const From* samples = reinterpret_cast<const From*>(in.data) + group * in.step;
    for (std::int64_t i = 0; i < kGroup; i += kLanes<From>) {
      const auto given = hn::LoadU(from, samples + i);
      const auto a = hn::IfThenElseZero(hn::Eq(given, given), given);
      if constexpr (std::is_same_v<From, double>) {
        hn::StoreU(hn::DemoteTo(to, hn::Round(a)), to, out + group + i);
      } else if constexpr (std::is_same_v<To, std::int32_t>) {
        hn::StoreU(hn::NearestInt(a), to, out + group + i);
      } else {
        // Highway 1.0.3 saturates to uint8 only from below 2^15.
        const auto capped = hn::Min(a, hn::Set(from, std::numeric_limits<To>::max()));
        hn::StoreU(hn::DemoteTo(to, hn::NearestInt(capped)), to, out + group + i);
      }
    }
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
  } else if constexpr (std::is_floating_point_v<From> && kHasVectors &&
                       (std::is_same_v<To, std::int32_t> ||
                        (sizeof(From) == 4 && sizeof(To) < 4))) {
    return round_all<To, From>;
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
