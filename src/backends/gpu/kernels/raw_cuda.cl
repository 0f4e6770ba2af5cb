// What users' kernels have on CUDA besides the prelude. See kernel/dialect.inc.

#undef BLOCK
#define BLOCK ((i64)blockIdx.x)
#define CONSTANT static __device__ const
#define PHASE for (int vm_once = 1; vm_once; vm_once = (BARRIER(), 0))
#define PER_BLOCK(T, name) __shared__ T name
#define PER_THREAD(T, name) T name[1]
#define OWN(name) name[0]
#define UNROLL _Pragma("unroll")

#ifndef INFINITY
#define INFINITY __uint_as_float(0x7f800000u)
#endif

#define mul_hi_u32 __umulhi
#define mul_hi_u64 __umul64hi
#define leading_zeros_u32(a) __clz((int)(a))
#define leading_zeros_u64(a) __clzll((i64)(a))
#define count_ones_u32 __popc
#define count_ones_u64 __popcll

// `Bits` is the type that CUDA has the function for.
#define VM_ATOMIC(name, function, T, Bits) \
  INLINE T name(T* cell, T value) { return (T)function((Bits*)cell, (Bits)value); }

#define VM_ATOMICS_IN(space, T, Bits)                              \
  VM_ATOMIC(space##_add_##T, atomicAdd, T, Bits)                   \
  VM_ATOMIC(space##_min_##T, atomicMin, T, T)                      \
  VM_ATOMIC(space##_max_##T, atomicMax, T, T)                      \
  VM_ATOMIC(space##_and_##T, atomicAnd, T, Bits)                   \
  VM_ATOMIC(space##_or_##T, atomicOr, T, Bits)                     \
  VM_ATOMIC(space##_swap_##T, atomicExch, T, Bits)                 \
  INLINE T space##_cas_##T(T* cell, T expected, T value) {         \
    return (T)atomicCAS((Bits*)cell, (Bits)expected, (Bits)value); \
  }

#define VM_ATOMICS_32(T) VM_ATOMICS_IN(local, T, u32) VM_ATOMICS_IN(global, T, u32)
#define VM_ATOMICS_64(T) VM_ATOMICS_IN(local, T, u64) VM_ATOMICS_IN(global, T, u64)
