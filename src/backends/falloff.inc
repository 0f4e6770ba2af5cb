// A cheap exponential for weights, in the language that vectors, the GPU dialect and expressions
// share. The includer defines INLINE, UNROLL, the type Real, REAL(number), IS_DOUBLE and
// fused(a, b, c), and on the bits of a Real:
//   low_part(a, n)         what its n lowest bits add to it, times LOW_SCALE, a power of two;
//                          in float64 that is 1
//   less_shifted(a, b, n)  a - (b << n)

// For x from 1/2 to 1, it falls from exactly 2 to exactly 0, and halves 128 times on the way (1024
// times in float64). The bits of such an x are a fixed-point count of halvings already, so nothing
// is rounded and no special case is left. The relative error is 3e-6, or 1e-15.
INLINE Real falloff(Real x) {
  const int whole_bits = IS_DOUBLE ? 10 : 7;
  const Real rest = low_part(x, (IS_DOUBLE ? 52 : 23) - whole_bits);
  // Taking the count from the bits of 2 draws a straight line through each halving. The series
  // makes up the difference. It is negative, as the shift brings a bit of the exponent to the sign.
  const double u = 1.0 / LOW_SCALE;
  Real series = REAL(-0x1.bfbc1ep+25 * u * u * u * u);
  if (IS_DOUBLE) {
    const double rate = -2048 * 0.6931471805599453;
    double term = 2.9299592807969012e+35;  // -2 rate^15 / 15!
    series = REAL(term);
    UNROLL for (int k = 15; k > 1; --k) {
      term *= k / rate;
      series = fused(series, rest, REAL(k == 2 ? term - 2048 : term));
    }
  } else {
    series = fused(series, rest, REAL(0x1.b401ecp+20 * u * u * u));
    series = fused(series, rest, REAL(-0x1.ea684cp+14 * u * u));
    series = fused(series, rest, REAL((0x1.62d93ap+8 - 256) * u));
  }
  return less_shifted(fused(series, rest, REAL(-2)), x, whole_bits);
}
