// The kernel dialect in C++, for the files that `voxmill_add_kernel` generates. A block is a call,
// and a phase is a loop over its threads.
#pragma once

#include <math.h>  // NOLINT(modernize-deprecated-headers): its overloads are in the global namespace.

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>

#include "voxmill/kernel/form.hpp"

namespace voxmill::detail {

struct Call {
  const std::int64_t* word;
  std::int64_t block;
};

template <class T>
T read_words(const std::int64_t* words) {
  T value;
  std::memcpy(&value, words, sizeof value);
  return value;
}

template <auto kernel, class... Parameter>
[[gnu::always_inline]] inline void run_blocks(void (* /*tag*/)(Call, Parameter...),
                                              const std::int64_t* words, std::int64_t first,
                                              std::int64_t last) {
  constexpr int kLeadingWords = 10;
  const std::int64_t* next = words + kLeadingWords;
  // Braces make the order of evaluation left to right.
  const std::array<const std::int64_t*, sizeof...(Parameter)> starts{
      std::exchange(next, next + (sizeof(Parameter) + 7) / 8)...};
  [&]<std::size_t... k>(std::index_sequence<k...> /*numbers*/) __attribute__((always_inline)) {
    for (std::int64_t block = first; block < last; ++block)
      kernel({words, block}, read_words<Parameter>(starts[k])...);
  }
  (std::index_sequence_for<Parameter...>());
}

#ifdef __x86_64__
template <auto kernel>
[[gnu::target("avx2,fma,bmi2")]] void run_with_avx2(const std::int64_t* words, std::int64_t first,
                                                    std::int64_t last) {
  run_blocks<kernel>(kernel, words, first, last);
}
#endif

template <auto kernel>
void run_form(const std::int64_t* words, std::int64_t first, std::int64_t last) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2"))
    return run_with_avx2<kernel>(words, first, last);
#endif
  run_blocks<kernel>(kernel, words, first, last);
}

}  // namespace voxmill::detail

using u64 = std::uint64_t;
using i64 = std::int64_t;

#define INLINE [[gnu::always_inline]] inline
#define GLOBAL
#define LOCAL
#define RESTRICT __restrict__
#define CONSTANT const
#define UNROLL _Pragma("GCC unroll 16")

#define KERNEL(name, ...)                                                   \
  INLINE void vm_kernel_##name(voxmill::detail::Call vm_call, __VA_ARGS__); \
  const bool vm_added_##name = voxmill::detail::add_kernel_form(            \
      vm_file, #name, voxmill::detail::run_form<vm_kernel_##name>);         \
  INLINE void vm_kernel_##name([[maybe_unused]] voxmill::detail::Call vm_call, __VA_ARGS__)
#define VM_ARRAY(T, name) T *RESTRICT name, [[maybe_unused]] const Extent vm_shape_##name
#define IN(T, name) VM_ARRAY(const T, name)
#define TABLE IN
#define INOUT VM_ARRAY
#define OUT VM_ARRAY
#define RAW_OUT VM_ARRAY
#define SCALAR(T, name) T name

#define BLOCK (vm_call.block)
#define BARRIER() static_cast<void>(0)
#define PHASE for (int THREAD = 0; THREAD < THREADS; ++THREAD)
#define PER_BLOCK(T, name) T name
#define PER_THREAD(T, name) T name[THREADS]
#define OWN(name) name[THREAD]

#define F32(function) function##f
#define f32_of_bits(bits) std::bit_cast<f32>(static_cast<u32>(bits))
#define bits_of_f32(value) std::bit_cast<u32>(static_cast<f32>(value))
#define f64_of_bits(bits) std::bit_cast<f64>(static_cast<u64>(bits))
#define bits_of_f64(value) std::bit_cast<u64>(static_cast<f64>(value))

#define mul_hi_u32(a, b) static_cast<u32>(u64{static_cast<u32>(a)} * static_cast<u32>(b) >> 32)
#define mul_hi_u64(a, b) \
  static_cast<u64>(__uint128_t{static_cast<u64>(a)} * static_cast<u64>(b) >> 64)
#define leading_zeros_u32(a) std::countl_zero(static_cast<u32>(a))
#define leading_zeros_u64(a) std::countl_zero(static_cast<u64>(a))
#define count_ones_u32(a) std::popcount(static_cast<u32>(a))
#define count_ones_u64(a) std::popcount(static_cast<u64>(a))

// One thread runs a whole block, so its local memory needs no atomics.
#define VM_ATOMIC(name, T, result)                                                  \
  INLINE T local##name(T* cell, T value) {                                          \
    const T old = *cell;                                                            \
    *cell = result;                                                                 \
    return old;                                                                     \
  }                                                                                 \
  INLINE T global##name(T* cell, T value) {                                         \
    const std::atomic_ref<T> shared(*cell);                                         \
    T old = shared.load(std::memory_order_relaxed);                                 \
    while ((result) != old && !shared.compare_exchange_weak(old, result)) continue; \
    return old;                                                                     \
  }

#define VM_ATOMICS_32(T)                                                \
  VM_ATOMIC(_add_##T, T, static_cast<T>(static_cast<u64>(old) + value)) \
  VM_ATOMIC(_min_##T, T, MIN(old, value))                               \
  VM_ATOMIC(_max_##T, T, MAX(old, value))                               \
  VM_ATOMIC(_and_##T, T, (old & value))                                 \
  VM_ATOMIC(_or_##T, T, (old | value))                                  \
  VM_ATOMIC(_swap_##T, T, value)                                        \
  INLINE T local_cas_##T(T* cell, T expected, T value) {                \
    return *cell == expected ? std::exchange(*cell, value) : *cell;     \
  }                                                                     \
  INLINE T global_cas_##T(T* cell, T expected, T value) {               \
    std::atomic_ref<T>(*cell).compare_exchange_strong(expected, value); \
    return expected;                                                    \
  }
#define VM_ATOMICS_64 VM_ATOMICS_32

#include "voxmill/kernel/dialect.inc"
