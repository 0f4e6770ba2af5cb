#include "backends/cpu/simd/reordering.hpp"

#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/reordering.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

template <class T>
HWY_INLINE const T* sample(const std::byte* channel, std::int64_t at) {
  return reinterpret_cast<const T*>(channel) + at;
}

template <class T, int kCount>
void few(std::span<const std::byte* const> channels, std::int64_t count, std::byte* to) {
  const std::byte* from[kCount];
  std::copy_n(channels.begin(), kCount, from);
  for (std::int64_t at = 0; at < count; at += kLanes<T>) {
    const auto in = [&](int c) HWY_ATTR { return hn::LoadU(Tag<T>(), sample<T>(from[c], at)); };
    T* const out = reinterpret_cast<T*>(to) + at * kCount;
    if constexpr (kCount == 2) hn::StoreInterleaved2(in(0), in(1), Tag<T>(), out);
    if constexpr (kCount == 3) hn::StoreInterleaved3(in(0), in(1), in(2), Tag<T>(), out);
    if constexpr (kCount == 4) hn::StoreInterleaved4(in(0), in(1), in(2), in(3), Tag<T>(), out);
  }
}

template <class T>
void many(std::span<const std::byte* const> channels, std::int64_t count, std::byte* to) {
  const std::int64_t stride = std::ssize(channels);
  for (std::int64_t c = 0; c < stride; ++c) {
    const std::byte* const from = channels[c];
    T* const out = reinterpret_cast<T*>(to) + c;
    _Pragma("GCC unroll 4") for (std::int64_t at = 0; at < count; ++at) out[at * stride] =
        *sample<T>(from, at);
  }
}

// Reads upwards, which is the way that the processor fetches ahead.
template <class T>
void backwards(const T* from, T* to, std::int64_t count) {
  const T* const lowest = from - count + 1;
  std::int64_t at = 0;
  if constexpr (sizeof(T) > 1) {
    for (; at + kLanes<T> <= count; at += kLanes<T>) {
      hn::StoreU(hn::Reverse(Tag<T>(), hn::LoadU(Tag<T>(), lowest + at)), Tag<T>(),
                 to + count - at - kLanes<T>);
    }
  } else {
    // Highway 1.0 reverses no bytes, so pairs are reversed and swapped.
    using Pair = std::uint16_t;
    for (; at + kVectorBytes<Pair> <= count; at += kVectorBytes<Pair>) {
      const auto pairs =
          hn::Reverse(Tag<Pair>(), load<Pair>(reinterpret_cast<const std::byte*>(lowest + at)));
      store<Pair>(hn::Or(hn::ShiftLeft<8>(pairs), hn::ShiftRight<8>(pairs)),
                  reinterpret_cast<std::byte*>(to + count - at - kVectorBytes<Pair>));
    }
  }
  for (; at < count; ++at) to[count - 1 - at] = lowest[at];
}

void reverse(const std::byte* from, std::byte* to, std::int64_t count, std::int64_t size) {
  with_unsigned(integer_type(static_cast<int>(size), false), [&]<class T>(T /*zero*/) {
    backwards(reinterpret_cast<const T*>(from), reinterpret_cast<T*>(to), count);
  });
}

Interleave choose(PixelType type, std::int64_t channels) {
  return with_unsigned(type, [&]<class T>(T /*zero*/) -> Interleave {
    if (channels == 2) return few<T, 2>;
    if (channels == 3) return few<T, 3>;
    return channels == 4 ? few<T, 4> : many<T>;
  });
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(choose);
HWY_EXPORT(reverse);

void copy_reversed(const std::byte* from, std::byte* to, std::int64_t count, std::int64_t size) {
  HWY_DYNAMIC_DISPATCH(reverse)(from, to, count, size);
}

Interleave find_interleave(PixelType type, std::int64_t channels) {
  return HWY_DYNAMIC_DISPATCH(choose)(type, channels);
}

}  // namespace voxmill::cpu
#endif
