// What falloff.inc and recursion.inc are written in. The host defines IS_DOUBLE.

typedef Work Real;

#define REAL(number) ((Real)(number))
#define fused WORK_FMA

INLINE Real with_exponent(Real a, Real b) {
#if IS_DOUBLE
  return f64_of_bits(bits_of_f64(a) + (bits_of_f64(b) << 52));
#else
  return f32_of_bits(bits_of_f32(a) + (bits_of_f32(b) << 23));
#endif
}

INLINE Real zero_below(Real a, Real least) { return a < least && a > -least ? 0 : a; }

// Clamps to between 0 and 1; NaN gives 0. NVIDIA's assembler folds it into the operation before.
INLINE Real saturated(Real a) {
#if NVIDIA_GENERATION > 0 && !IS_DOUBLE
  asm("cvt.sat.f32.f32 %0, %0;" : "+f"(a));
  return a;
#else
  return a > 0 ? MIN(a, 1) : 0;
#endif
}
