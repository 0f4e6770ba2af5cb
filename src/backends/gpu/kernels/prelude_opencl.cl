// The dialect on OpenCL. prelude_cuda.cl defines the same names. NVIDIA_GENERATION is a
// compiler option, and 0 for other makers.

#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

typedef ulong u64;
typedef long i64;

#define INLINE static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL __local
#define RESTRICT restrict
#define ENTRY __kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void
#define THREAD ((int)get_local_id(0))
#define BLOCK get_group_id(0)
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define GLOBAL_BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#define LOCAL_MEMORY(T, name) __local T name[LOCAL_BYTES / sizeof(T)] __attribute__((aligned(32)))

#define F32(function) function

#define f32_of_bits(bits) as_float((uint)(bits))
#define bits_of_f32 as_uint
#define f64_of_bits(bits) as_double((ulong)(bits))
#define bits_of_f64 as_ulong

#define local_increment atomic_inc
#define local_min atomic_min
#define global_add(cell, value) atom_add(cell, (i64)(value))

#define portable_min_halves(a, b) as_uint(min(as_ushort2(a), as_ushort2(b)))
#define portable_max_halves(a, b) as_uint(max(as_ushort2(a), as_ushort2(b)))
