#include "backends/cpu/simd/raising.hpp"

#include <bit>

#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/raising.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

using std::uint64_t;

template <class T>
HWY_INLINE uint64_t differences(Vector<T> a, Vector<T> b) {
  uint64_t bits = 0;
  hn::StoreMaskBits(Tag<T>(), hn::Ne(a, b), reinterpret_cast<std::uint8_t*>(&bits));
  return bits;
}

template <class T>
bool begin(const std::byte* seeds, const std::byte* limits, std::int64_t count,
           std::byte* to_levels, std::byte* to_limits) {
  constexpr std::int64_t kBytes = kGroup * sizeof(T);
  if (count < kGroup) {
    std::byte spare[2][kBytes];
    begin<T>(seeds, limits, kGroup, spare[0], spare[1]);
    std::memcpy(to_levels, spare[0], count * sizeof(T));
    std::memcpy(to_limits, spare[1], count * sizeof(T));
    return std::memcmp(spare[0], spare[1], count * sizeof(T)) != 0;
  }
  Vector<T> gaps = hn::Zero(Tag<T>());
  for (std::int64_t at = 0; at < kBytes; at += kVectorBytes<T>) {
    const Vector<T> limit = load<T>(limits + at);
    const Vector<T> level = hn::Min(load<T>(seeds + at), limit);
    store<T>(level, to_levels + at);
    store<T>(limit, to_limits + at);
    gaps = hn::Or(gaps, hn::Xor(level, limit));
  }
  return differences<T>(gaps, hn::Zero(Tag<T>())) != 0;
}

/// Carries levels along the group, for as far as each raises the next.
template <class T, int kStep>
HWY_INLINE uint64_t spread(T* levels, const T* limits) {
  constexpr Tag<T> tag;
  uint64_t due = 0;
  for (std::int64_t at = 0; at < kGroup; at += kLanes<T>) {
    const Vector<T> level = hn::LoadU(tag, levels + at);
    const Vector<T> given =
        hn::Min(hn::LoadU(tag, levels + at - kStep), hn::LoadU(tag, limits + at));
    due |= differences<T>(hn::Max(level, given), level) << at;
  }
  uint64_t risen = 0;
  for (; due != 0; due &= ~risen) {
    int x = kStep > 0 ? std::countr_zero(due) : 63 - std::countl_zero(due);
    for (T level = levels[x - kStep]; x >= 0 && x < kGroup; x += kStep) {
      level = std::min(level, limits[x]);
      if (level <= levels[x]) break;
      levels[x] = level;
      risen |= uint64_t{1} << x;
    }
  }
  return risen;
}

template <class T>
uint64_t raise(std::byte* level_bytes, const std::byte* limit_bytes,
               std::span<const std::int64_t> steps, bool has_rows) {
  constexpr Tag<T> tag;
  constexpr std::int64_t kVectors = kGroup / kLanes<T>;
  T* const levels = reinterpret_cast<T*>(level_bytes);
  const T* const limits = reinterpret_cast<const T*>(limit_bytes);
  Vector<T> highest[kVectors];
  for (std::int64_t v = 0; v < kVectors; ++v) highest[v] = hn::LoadU(tag, levels + v * kLanes<T>);
  for (const std::int64_t step : steps) {
    for (std::int64_t v = 0; v < kVectors; ++v)
      highest[v] = hn::Max(highest[v], hn::LoadU(tag, levels + step + v * kLanes<T>));
  }
  uint64_t risen = 0;
  for (std::int64_t v = 0; v < kVectors; ++v) {
    highest[v] = hn::Min(highest[v], hn::LoadU(tag, limits + v * kLanes<T>));
    risen |= differences<T>(highest[v], hn::LoadU(tag, levels + v * kLanes<T>)) << v * kLanes<T>;
  }
  if (risen == 0) return 0;
  for (std::int64_t v = 0; v < kVectors; ++v) hn::StoreU(highest[v], tag, levels + v * kLanes<T>);
  if (!has_rows) return risen;
  risen |= spread<T, 1>(levels, limits);
  return risen | spread<T, -1>(levels, limits);
}

RaisingKernels raising(PixelType type) {
  return with_unsigned(type, []<class T>(T /*zero*/) {
    return RaisingKernels{begin<T>, raise<T>};
  });
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(raising);

RaisingKernels find_raising(PixelType type) { return HWY_DYNAMIC_DISPATCH(raising)(type); }

}  // namespace voxmill::cpu
#endif
