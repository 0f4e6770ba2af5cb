// Maxima and sums across rows and along them, in loops that the compiler vectorises.
#include "backends/cpu/simd/project.hpp"

#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/project.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

using Kind = pattern::Project::Kind;
constexpr int kTotals = pattern::Project::kLanes;

template <class Bits, bool kIsFloat>
HWY_INLINE Bits key_of(Bits bits, Terms terms) {
  if constexpr (kIsFloat) {
    constexpr Bits kMagnitude = ~Bits{} >> 1;
    constexpr Bits kInfinity = sizeof(Bits) == 4 ? 0x7f800000 : 0x7ff0000000000000;
    const Bits negative = static_cast<std::make_signed_t<Bits>>(bits) >> (8 * sizeof(Bits) - 1);
    const Bits is_nan = (bits & kMagnitude) > kInfinity ? ~Bits{} : 0;
    return (bits ^ negative >> 1 ^ static_cast<Bits>(terms.flips)) | is_nan;
  }
  return bits ^ static_cast<Bits>(terms.flips);
}

// Each rule adds one sample to a total.
template <class Bits, bool kIsFloat = false>
struct Largest {
  using Sample = Bits;
  using Total = Bits;
  static HWY_INLINE Total join(Total a, Total b) { return std::max(a, b); }
  static HWY_INLINE Total term(Sample sample, Terms terms, int /*step*/) {
    return key_of<Bits, kIsFloat>(sample, terms);
  }
};

template <class Bits, class Wide, bool kIsFloat = false>
struct FirstLargest : Largest<Wide> {
  using Sample = Bits;
  static HWY_INLINE Wide term(Sample sample, Terms terms, int step) {
    constexpr int kHalf = 4 * sizeof(Wide);
    if (kIsFloat && sample == 0x80000000) sample = 0;
    const Wide position = static_cast<Wide>(terms.position) + step;
    return Wide{key_of<Bits, kIsFloat>(sample, terms)} << kHalf | (~position << kHalf >> kHalf);
  }
};

template <class Narrow, class Wide>
struct Sum {
  using Sample = Narrow;
  using Total = Wide;
  static HWY_INLINE Total join(Total a, Total b) { return a + b; }
  static HWY_INLINE Total term(Sample sample, Terms /*terms*/, int /*step*/) {
    return static_cast<Total>(sample);
  }
};

/// The samples' positions are `kStep` apart.
template <class Rule, int kCount, int kStep>
HWY_INLINE void add_all(typename Rule::Total* HWY_RESTRICT totals,
                        const typename Rule::Sample* HWY_RESTRICT samples, Terms terms) {
  for (std::size_t at = 0; at < kCount * sizeof *samples; at += kCacheLine)
    __builtin_prefetch(reinterpret_cast<const std::byte*>(samples) + terms.ahead + at, 0, 2);
  for (int i = 0; i < kCount; ++i)
    totals[i] = Rule::join(totals[i], Rule::term(samples[i], terms, i * kStep));
}

template <class Rule>
void across(std::byte* totals, const std::byte* samples, std::int64_t count, Terms terms) {
  for (std::int64_t i = 0; i < count; i += kGroup) {
    add_all<Rule, kGroup, 0>(reinterpret_cast<typename Rule::Total*>(totals) + i,
                             reinterpret_cast<const typename Rule::Sample*>(samples) + i, terms);
  }
}

template <class Rule, class Total>
Total through_lanes(Total total, const typename Rule::Sample* samples, const LineSet& lines,
                    Terms terms) {
  Total lanes[kTotals] = {};
  std::int64_t k = 0;
  for (; lines.channels == 1 && k + kTotals <= lines.length;
       k += kTotals, terms.position += kTotals)
    add_all<Rule, kTotals, 1>(lanes, samples + k, terms);
  // Only the order of a float sum matters.
  for (; k < lines.length; ++k, ++terms.position) {
    Total& own = std::is_integral_v<Total> ? total : lanes[k % kTotals];
    own = Rule::join(own, Rule::term(samples[k * lines.channels], terms, 0));
  }
  for (const Total lane : lanes) total = Rule::join(total, lane);
  return total;
}

template <class Rule>
void along(std::byte* total_bytes, const std::byte* sample_bytes, const LineSet& lines,
           Terms terms) {
  using Total = typename Rule::Total;
  auto* totals = reinterpret_cast<Total*>(total_bytes);
  const auto* samples = reinterpret_cast<const typename Rule::Sample*>(sample_bytes);
  const auto [count, length, channels, is_x] = lines;
  const bool uses_lanes = length > kTotals && (is_x || std::is_integral_v<Total>);
  for (std::int64_t line = 0; line < count; ++line, samples += length * channels) {
    for (std::int64_t c = 0; c < channels; ++c, ++totals) {
      Total total = *totals;
      if (uses_lanes) {
        total = through_lanes<Rule>(total, samples + c, lines, terms);
      } else {
        for (int k = 0; k < length; ++k)
          total = Rule::join(total, Rule::term(samples[k * channels + c], terms, k));
      }
      *totals = total;
    }
    if (is_x) terms.position += length;
  }
}

template <class Rule>
constexpr ProjectKernels kKernels{across<Rule>, along<Rule>};

ProjectKernels projection(Kind kind, PixelType type) {
  return with_sample(type, [kind]<class T>(T /*zero*/) {
    constexpr bool kIsFloat = std::is_floating_point_v<T>;
    using Bits = hwy::UnsignedFromSize<sizeof(T)>;
    using Wide = hwy::UnsignedFromSize<sizeof(T) <= 2 ? 4 : 8>;
    using Added = std::conditional_t<std::is_same_v<T, std::int64_t>, Bits, Stored<T>>;
    if (kind == Kind::sum) return kKernels<Sum<Added, std::conditional_t<kIsFloat, double, Wide>>>;
    if constexpr (sizeof(T) <= 4) {
      if (kind == Kind::argmax) return kKernels<FirstLargest<Bits, Wide, kIsFloat>>;
    }
    return kKernels<Largest<Bits, kIsFloat>>;
  });
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(projection);

ProjectKernels find_projection(const pattern::Project& project) {
  return HWY_DYNAMIC_DISPATCH(projection)(project.kind, project.type);
}

}  // namespace voxmill::cpu
#endif
