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

template <Kind kind, class T>
HWY_INLINE T combine(T a, T b) {
  return kind == Kind::sum ? static_cast<T>(a + b) : std::max(a, b);
}

template <Kind kind, int kCount, class T>
HWY_INLINE void combine_all(T* HWY_RESTRICT totals, const T* HWY_RESTRICT values) {
  _Pragma("GCC unroll 4") for (int i = 0; i < kCount; ++i) {
    totals[i] = combine<kind>(totals[i], values[i]);
  }
}

template <Kind kind, class T>
void across(std::byte* totals, const std::byte* values, std::int64_t count) {
  for (std::int64_t i = 0; i < count; i += kGroup) {
    combine_all<kind, kGroup>(reinterpret_cast<T*>(totals) + i,
                              reinterpret_cast<const T*>(values) + i);
  }
}

template <Kind kind, class T>
HWY_INLINE T through_lanes(T total, const T* values, std::int64_t length, std::int64_t stride) {
  T lanes[kTotals] = {};
  std::int64_t k = 0;
  for (; stride == 1 && k + kTotals <= length; k += kTotals)
    combine_all<kind, kTotals>(lanes, values + k);
  for (; k < length; ++k) lanes[k % kTotals] = combine<kind>(lanes[k % kTotals], values[k * stride]);
  for (const T lane : lanes) total = combine<kind>(total, lane);
  return total;
}

template <Kind kind, class T>
void along(std::byte* total_bytes, const std::byte* value_bytes, const LineSet& lines) {
  auto* totals = reinterpret_cast<T*>(total_bytes);
  const auto* values = reinterpret_cast<const T*>(value_bytes);
  const auto [count, length, channels, has_lanes] = lines;
  const bool uses_lanes = length > kTotals && (std::is_integral_v<T> ? channels == 1 : has_lanes);
  for (std::int64_t line = 0; line < count; ++line, values += length * channels) {
    for (std::int64_t c = 0; c < channels; ++c, ++totals) {
      T total = *totals;
      if (uses_lanes) {
        total = through_lanes<kind>(total, values + c, length, channels);
      } else {
        for (std::int64_t k = 0; k < length; ++k)
          total = combine<kind>(total, values[k * channels + c]);
      }
      *totals = total;
    }
  }
}

template <Kind kind, class T>
constexpr ProjectKernels kKernels{across<kind, T>, along<kind, T>};

ProjectKernels projection(Kind kind, PixelType type) {
  if (kind == Kind::maximum)
    return with_unsigned(type, []<class T>(T /*zero*/) { return kKernels<Kind::maximum, T>; });
  if (type == PixelType::float64) return kKernels<Kind::sum, double>;
  return size_of(type) == 4 ? kKernels<Kind::sum, std::uint32_t>
                            : kKernels<Kind::sum, std::uint64_t>;
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(projection);

ProjectKernels find_projection(pattern::Project::Kind kind, PixelType type) {
  return HWY_DYNAMIC_DISPATCH(projection)(kind, type);
}

}  // namespace voxmill::cpu
#endif
