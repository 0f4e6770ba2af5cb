// A cheap exponential for weights, in the language that vectors, the GPU dialect and expressions
// share. The includer defines INLINE, UNROLL, the type Real, REAL(number), IS_DOUBLE, fused(a, b,
// c), and with_exponent(a, b), which adds the low bits of b to the exponent of a.

// 2 to the power of `slope` * x + `shift`, in units of the type's exponent bias. That sum must lie
// between -1, which gives exactly 0, and 0, which gives exactly 1; so no special case is left. The
// relative error is 3e-6 for float32 and 1e-15 for float64.
INLINE Real falloff(Real x, double slope, double shift) {
  const double bias = IS_DOUBLE ? 1023 : 127;
  // Sums with this are rounded to whole numbers, which their low bits then hold.
  const Real rounder = REAL((IS_DOUBLE ? 6755399441055744.0 : 12582912.0) + shift * bias);
  const Real whole = fused(x, REAL(slope * bias), rounder);
  const Real rest = fused(x, REAL(slope * bias), rounder - whole);
  Real series = REAL(0x1.3a02cep-7);
  if (IS_DOUBLE) {
    double term = 2.5678435993488196e-11;  // ln(2)^12 / 12!
    series = REAL(term);
    UNROLL for (int k = 12; k > 1; --k) {
      term *= k / 0.6931471805599453;
      series = fused(series, rest, REAL(term));
    }
  } else {
    series = fused(series, rest, REAL(0x1.c9fc46p-5));
    series = fused(fused(series, rest, REAL(0x1.ec0378p-3)), rest, REAL(0x1.62e12cp-1));
  }
  return with_exponent(fused(series, rest, REAL(1)), whole);
}
