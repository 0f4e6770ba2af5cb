// What users' kernels have on OpenCL besides the prelude. See kernel/dialect.inc.

#undef BLOCK
#undef BARRIER
#define BLOCK ((i64)get_group_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define CONSTANT __constant
#define PHASE for (int vm_once = 1; vm_once; vm_once = (BARRIER(), 0))
#define PER_BLOCK(T, name) __local T name
#define PER_THREAD(T, name) T name[1]
#define OWN(name) name[0]
#define UNROLL _Pragma("unroll")

#define mul_hi_u32(a, b) mul_hi((uint)(a), (uint)(b))
#define mul_hi_u64(a, b) mul_hi((ulong)(a), (ulong)(b))
#define leading_zeros_u32(a) ((int)clz((uint)(a)))
#define leading_zeros_u64(a) ((int)clz((ulong)(a)))
#define count_ones_u32(a) ((int)popcount((uint)(a)))
#define count_ones_u64(a) ((int)popcount((ulong)(a)))

#define VM_NATIVE(name, space, T, function, result) \
  INLINE T name(space T* cell, T value) { return function(cell, value); }

// Not every device has the extended atomics of 64 bits.
#define VM_RETRIED(name, space, T, function, result)  \
  INLINE T name(space T* cell, T value) {             \
    for (T old = atom_add(cell, (T)0);;) {            \
      const T seen = atom_cmpxchg(cell, old, result); \
      if (seen == old) return old;                    \
      old = seen;                                     \
    }                                                 \
  }

#define VM_ATOMICS_IN(space, T, prefix, EXTENDED)                        \
  VM_NATIVE(space##_add_##T, __##space, T, prefix##_add, 0)              \
  VM_NATIVE(space##_swap_##T, __##space, T, prefix##_xchg, 0)            \
  EXTENDED(space##_min_##T, __##space, T, prefix##_min, MIN(old, value)) \
  EXTENDED(space##_max_##T, __##space, T, prefix##_max, MAX(old, value)) \
  EXTENDED(space##_and_##T, __##space, T, prefix##_and, (old & value))   \
  EXTENDED(space##_or_##T, __##space, T, prefix##_or, (old | value))     \
  INLINE T space##_cas_##T(__##space T* cell, T expected, T value) {     \
    return prefix##_cmpxchg(cell, expected, value);                      \
  }

#define VM_ATOMICS_32(T) \
  VM_ATOMICS_IN(local, T, atomic, VM_NATIVE) VM_ATOMICS_IN(global, T, atomic, VM_NATIVE)
#define VM_ATOMICS_64(T) \
  VM_ATOMICS_IN(local, T, atom, VM_RETRIED) VM_ATOMICS_IN(global, T, atom, VM_RETRIED)
