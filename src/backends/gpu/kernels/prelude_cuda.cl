// The dialect on CUDA. prelude_opencl.cl defines the same names.

typedef unsigned long long u64;
typedef long long i64;

#define NVIDIA_GENERATION (__CUDA_ARCH__ / 100)

#define INLINE __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define RESTRICT __restrict__
#define ENTRY extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
#define THREAD ((int)threadIdx.x)
#define BLOCK blockIdx.x
#define BARRIER() __syncthreads()
// Also orders the block's accesses to global memory.
#define GLOBAL_BARRIER() __syncthreads()

// Declares the block's LOCAL_BYTES of local memory, once, at the top of a kernel.
#define LOCAL_MEMORY(T, name)                        \
  extern __shared__ __align__(32) char name##_all[]; \
  T* const name = (T*)name##_all

// The float32 form of a maths function.
#define F32(function) function##f

#define f32_of_bits __uint_as_float
#define bits_of_f32 __float_as_uint
#define f64_of_bits(bits) __longlong_as_double((i64)(bits))
#define bits_of_f64(value) ((u64)__double_as_longlong(value))

#define local_increment(counter) atomicAdd(counter, 1u)
#define local_min(cell, value) atomicMin(cell, value)
#define global_add(cell, value) atomicAdd((u64*)(cell), (u64)(value))

#define portable_min_halves __vminu2
#define portable_max_halves __vmaxu2
