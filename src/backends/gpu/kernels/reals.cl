// What falloff.inc and recursion.inc are written in. The host defines IS_DOUBLE.

typedef Work Real;

#define REAL(number) ((Real)(number))
#define fused WORK_FMA

#if IS_DOUBLE
#define real_of_bits f64_of_bits
#define bits_of_real bits_of_f64
#else
#define real_of_bits f32_of_bits
#define bits_of_real bits_of_f32
#endif

#if NVIDIA_GENERATION > 0 && !IS_DOUBLE
// One conversion of 16 bits, in a unit that is otherwise idle.
#define LOW_SCALE 0x1p24
INLINE Real low_part(Real a, int count) {
  asm("{.reg .b16 low, high; mov.b32 {low, high}, %0; cvt.rn.f32.u16 %0, low;}" : "+f"(a));
  return a;
}
#else
#define LOW_SCALE 1
INLINE Real low_part(Real a, int count) {
  return a - real_of_bits(bits_of_real(a) >> count << count);
}
#endif

INLINE Real less_shifted(Real a, Real b, int count) {
  return real_of_bits(bits_of_real(a) - (bits_of_real(b) << count));
}

INLINE Real zero_below(Real a, Real least) { return a < least && a > -least ? 0 : a; }

// The lesser of 1 and what is not negative. NVIDIA's assembler folds it into the operation before.
INLINE Real at_most_one(Real a) {
#if NVIDIA_GENERATION > 0 && !IS_DOUBLE
  asm("cvt.sat.f32.f32 %0, %0;" : "+f"(a));
  return a;
#else
  return MIN(a, 1);
#endif
}
