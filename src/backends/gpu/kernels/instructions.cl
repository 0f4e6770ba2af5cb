// Operations that NVIDIA's compilers need spelled out, over portable forms. It serves both
// dialects.

#if NVIDIA_GENERATION >= 9
// The assembler (CUDA 13.0, sm_90) gets `max(min(a, n), 0) == a` wrong unless it is disguised.
INLINE int same_word(u32 a, u32 b) {
  asm("xor.b32 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a == 0;
}
#else
#define same_word(a, b) ((a) == (b))
#endif

// The OpenCL compiler (driver 580) loses the sign in `max(a, -a)` if it sees that `a` has 8 bits.
INLINE i32 widened(i32 a) {
#if NVIDIA_GENERATION > 0
  asm("" : "+r"(a));
#endif
  return a;
}

// The lesser and the greater of each of two 16-bit halves.
#if NVIDIA_GENERATION >= 9
INLINE u32 min_halves(u32 a, u32 b) {
  asm("min.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}
INLINE u32 max_halves(u32 a, u32 b) {
  asm("max.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}
#else
#define min_halves portable_min_halves
#define max_halves portable_max_halves
#endif

// A store without a branch, into which the compiler would move all the work that leads to `value`.
#if NVIDIA_GENERATION > 0
#define STORE_IF(width, kind, bits)                                         \
  asm volatile("{.reg .pred p; setp.ne.s32 p, %2, 0; @p st.global.b" #width \
               " [%0], %1;}" ::"l"(to),                                     \
               kind(bits), "r"(is_due))
INLINE void store_if(int is_due, GLOBAL Out* to, Out value) {
  union {
    Out sample;
    u8 b8;
    u16 b16;
    u32 b32;
    u64 b64;
  } bits;
  bits.sample = value;
  if (sizeof(Out) == 1) STORE_IF(8, "r", (u32)bits.b8);
  if (sizeof(Out) == 2) STORE_IF(16, "h", bits.b16);
  if (sizeof(Out) == 4) STORE_IF(32, "r", bits.b32);
  if (sizeof(Out) == 8) STORE_IF(64, "l", bits.b64);
}
#else
INLINE void store_if(int is_due, GLOBAL Out* to, Out value) {
  if (is_due) *to = value;
}
#endif
