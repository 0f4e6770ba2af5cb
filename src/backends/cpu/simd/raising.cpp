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

// A group is 64 vectors on the portable target.
#undef UNROLL_SOME
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
#define UNROLL_SOME
#else
#define UNROLL_SOME _Pragma("GCC unroll 8")
#endif

template <class T>
HWY_INLINE uint64_t differences(Vector<T> a, Vector<T> b) {
  uint64_t bits = 0;
  hn::StoreMaskBits(Tag<T>(), hn::Ne(a, b), reinterpret_cast<std::uint8_t*>(&bits));
  return bits;
}

template <class T>
uint64_t begin(const std::byte* seeds, const std::byte* limits, std::int64_t count,
               std::byte* to_levels, std::byte* to_limits) {
  constexpr std::int64_t kBytes = kGroup * sizeof(T);
  if (count < kGroup) {
    std::byte spare[2][kBytes];
    const uint64_t open = begin<T>(seeds, limits, kGroup, spare[0], spare[1]);
    std::memcpy(to_levels, spare[0], count * sizeof(T));
    std::memcpy(to_limits, spare[1], count * sizeof(T));
    return open & ((uint64_t{1} << count) - 1);
  }
  uint64_t open = 0;
  for (std::int64_t at = 0; at < kBytes; at += kVectorBytes<T>) {
    const Vector<T> limit = load<T>(limits + at);
    const Vector<T> level = hn::Min(load<T>(seeds + at), limit);
    store<T>(level, to_levels + at);
    store<T>(limit, to_limits + at);
    open |= differences<T>(level, limit) << at / sizeof(T);
  }
  return open;
}

/// Only lanes of 32 bits or more can be moved anywhere in a vector.
template <class T>
using Wide = std::conditional_t<sizeof(T) == 8, uint64_t, std::uint32_t>;

template <class T>
HWY_INLINE Vector<Wide<T>> load_wide(const T* from) {
  const auto narrow = hn::LoadU(hn::Rebind<T, Tag<Wide<T>>>(), from);
  if constexpr (sizeof(T) < 4) {
    return hn::PromoteTo(Tag<Wide<T>>(), narrow);
  } else {
    return narrow;
  }
}

template <class T>
HWY_INLINE void store_narrow(Vector<Wide<T>> wide, T* to) {
  constexpr hn::Rebind<T, Tag<Wide<T>>> tag;
  if constexpr (sizeof(T) < 4) {
    hn::StoreU(hn::TruncateTo(tag, wide), tag, to);
  } else {
    hn::StoreU(wide, tag, to);
  }
}

/// Carries levels along the group in one direction. A lane takes from 1, 2, 4 and more lanes away,
/// under the least of the limits between. Gives those that rose.
template <class T, int kStep>
HWY_INLINE uint64_t spread(T* levels, const T* limits) {
  using W = Wide<T>;
  constexpr hn::RebindToSigned<Tag<W>> signs;
  constexpr int kLast = kLanes<W> - 1;
  constexpr int kPowers = std::bit_width(unsigned{kLast});
  const auto from = [&](Vector<W> vector, int distance) HWY_ATTR {
    const auto lane = hn::Sub(hn::Iota(signs, 0), hn::Set(signs, distance));
    const auto within = hn::Min(hn::Max(lane, hn::Zero(signs)), hn::Set(signs, kLast));
    return hn::TableLookupLanes(vector, hn::IndicesFromVec(Tag<W>(), within));
  };
  uint64_t risen = 0;
  Vector<W> carried = hn::Zero(Tag<W>());
  UNROLL_SOME for (std::int64_t done = 0; done < kGroup; done += kLanes<W>) {
    const std::int64_t at = kStep > 0 ? done : kGroup - kLanes<W> - done;
    const Vector<W> old = load_wide(levels + at);
    Vector<W> level = old;
    Vector<W> limit = load_wide(limits + at);
    UNROLL for (int power = 0; power < kPowers; ++power) {
      level = hn::Max(level, hn::Min(limit, from(level, kStep * (1 << power))));
      limit = hn::Min(limit, from(limit, kStep * (1 << power)));
    }
    level = hn::Max(level, hn::Min(limit, carried));
    carried = from(level, -kStep * kLast);
    store_narrow(level, levels + at);
    risen |= differences<W>(level, old) << at;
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
  UNROLL_SOME for (std::int64_t v = 0; v < kVectors; ++v) highest[v] =
      hn::LoadU(tag, levels + v * kLanes<T>);
  for (const std::int64_t step : steps) {
    UNROLL_SOME for (std::int64_t v = 0; v < kVectors; ++v) highest[v] =
        hn::Max(highest[v], hn::LoadU(tag, levels + step + v * kLanes<T>));
  }
  uint64_t risen = 0;
  UNROLL_SOME for (std::int64_t v = 0; v < kVectors; ++v) {
    highest[v] = hn::Min(highest[v], hn::LoadU(tag, limits + v * kLanes<T>));
    risen |= differences<T>(highest[v], hn::LoadU(tag, levels + v * kLanes<T>)) << v * kLanes<T>;
  }
  if (risen == 0) return 0;
  UNROLL_SOME for (std::int64_t v = 0; v < kVectors; ++v)
      hn::StoreU(highest[v], tag, levels + v * kLanes<T>);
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
