// What kernels share. Like every header that uses vectors, it is read once for each instruction
// set.
#if defined(VOXMILL_VECTORS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXMILL_VECTORS_HPP
#undef VOXMILL_VECTORS_HPP
#else
#define VOXMILL_VECTORS_HPP
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>
#include <utility>

#include "backends/cpu/simd/kernels.hpp"

// Arrays of vectors live in registers only if every loop over them is unrolled.
#define UNROLL _Pragma("GCC unroll 128")

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
template <class T>
inline constexpr std::int64_t kLanes = hn::MaxLanes(Tag<T>());
template <class T>
inline constexpr std::int64_t kVectorBytes = kLanes<T>* std::int64_t{sizeof(T)};

inline constexpr int kRegisters = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON ? 32 : 16;

/// The type that stores a `T`. Bytes that are not 0 or 1 would be undefined as `bool`, and the
/// unused end of a group may hold anything.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

template <class T>
HWY_INLINE Vector<T> load(const std::byte* from) {
  return hn::LoadU(Tag<T>(), reinterpret_cast<const T*>(from));
}

template <class T>
HWY_INLINE void store(Vector<T> vector, std::byte* to) {
  hn::StoreU(vector, Tag<T>(), reinterpret_cast<T*>(to));
}

/// Stores vectors that lie side by side.
template <class T, int kCount>
HWY_INLINE void store_all(const Vector<T> (&vectors)[kCount], std::byte* to, bool streamed) {
  if (streamed) {
    UNROLL for (int i = 0; i < kCount; ++i) {
      hn::Stream(vectors[i], Tag<T>(), reinterpret_cast<T*>(to) + i * kLanes<T>);
    }
  } else {
    UNROLL for (int i = 0; i < kCount; ++i) store<T>(vectors[i], to + i * kVectorBytes<T>);
  }
}

/// Where the piece of `size` bytes that covers `at` starts. The last piece of a row overlaps the
/// one before it rather than pass the end.
HWY_INLINE std::int64_t piece_start(std::int64_t at, std::int64_t size, const Rows& rows) {
  return std::max<std::int64_t>(0, std::min(at, rows.bytes - size));
}

/// a * b + c, rounded once. Highway's own is two operations where the processor has no such one.
template <class V>
HWY_INLINE V fused(V a, V b, V c) {
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
  using T = hn::TFromV<V>;
  T lanes[3][kLanes<T>];
  hn::StoreU(a, Tag<T>(), lanes[0]);
  hn::StoreU(b, Tag<T>(), lanes[1]);
  hn::StoreU(c, Tag<T>(), lanes[2]);
  for (int i = 0; i < kLanes<T>; ++i) lanes[0][i] = std::fma(lanes[0][i], lanes[1][i], lanes[2][i]);
  return hn::LoadU(Tag<T>(), lanes[0]);
#else
  return hn::MulAdd(a, b, c);
#endif
}

/// Calls `function` with a zero of the unsigned integer that is as large as `type`.
template <class Function>
auto with_unsigned(PixelType type, Function function) {
  switch (size_of(type)) {
    case 1:
      return function(std::uint8_t{});
    case 2:
      return function(std::uint16_t{});
    case 4:
      return function(std::uint32_t{});
    default:
      return function(std::uint64_t{});
  }
}

template <auto function, class Result, class... Operands>
HWY_INLINE void apply_to_group(Result* HWY_RESTRICT out, const Operands* HWY_RESTRICT... in) {
  _Pragma("GCC unroll 4") for (std::int64_t i = 0; i < kGroup; ++i) out[i] = function(in[i]...);
}

template <auto function, class Result, class... Operands, std::size_t... kNumbers>
HWY_INLINE void apply_to_groups(Result (* /*signature*/)(Operands...), const Step& step,
                                const Operand* values, std::int64_t count,
                                std::index_sequence<kNumbers...> /*numbers*/) {
  auto* out = reinterpret_cast<Result*>(values[step.result].data);
  const Operand in[] = {values[step.operands[kNumbers]]...};
  for (std::int64_t i = 0; i < count; i += kGroup) {
    apply_to_group<function>(
        out + i, reinterpret_cast<const Operands*>(in[kNumbers].data) + i * in[kNumbers].step...);
  }
}

template <class Result, class... Operands>
std::index_sequence_for<Operands...> number_operands(Result (*function)(Operands...));

/// The kernel that applies a function of single samples. The compiler vectorises it, which covers
/// the many pairs of operation and type that Highway lacks.
template <auto function>
void elementwise(const Step& step, const Operand* values, std::int64_t count) {
  apply_to_groups<function>(function, step, values, count, decltype(number_operands(function)){});
}

}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
