// The arithmetic of the gather pattern, in the language that C++ and the GPU dialect share. The
// includer defines INLINE, the integer type Position, the type Real of weights and its REAL_FMA.
// Modes are numbered as in `Border`.

// The multiple of 2^-23 next to `position`. Adding 2^20 + 2^-24 leaves the same in a double's bits.
INLINE double snapped(double position) {
  return floor(rint(position * 0x1p32) * 0x1p-9 + 0.5) * 0x1p-23;
}

// A snapped position is inside from the first of these up to but not including the second.
INLINE double inside_from(int mode, int grid_mode) {
  return mode != 4 ? -0x1p40 : grid_mode ? -0.5 : 0;
}
INLINE double inside_until(double length, int mode, int grid_mode) {
  return mode != 4 ? 0x1p40 : grid_mode ? length - 0.5 : length - 1 + 0x1p-24;
}

// The position between the ends that stands for one which is inside.
INLINE double continued(double position, double length, int mode, int grid_mode) {
  const double last = length - 1;
  if (mode == 4) return position;
  if (mode == 0 || last == 0) return position < 0 ? 0 : position > last ? last : position;
  const double low = mode == 1 || (mode == 3 && grid_mode) ? -0.5 : 0;
  const double high = last - low;
  const double period = mode == 3 ? high - low : 2 * (high - low);
  double turns = floor((position - low) / period);
  // Where both ends stand for one place, each side keeps the end that it wraps to, as in SciPy.
  if (mode == 3 && !grid_mode) turns = position < 0 ? -floor(-position / period) - 1 : turns;
  const double phase = fma(-turns, period, position);
  const double within = mode != 3 && phase > high ? 2 * high - phase : phase;
  return (position >= low) & (position <= high) ? position : within;
}

// The voxel for a tap at most 3 past the ends. Any other gives some voxel too.
INLINE Position fold_tap(Position tap, Position length, int border) {
  const Position last = length - 1;
  for (int turn = 0; turn < 2 && border != 0; ++turn) {
    const Position below = border == 3 ? tap + length : -tap - (border == 1);
    const Position above = border == 3 ? tap - length : 2 * last - tap + (border == 1);
    tap = tap < 0 ? below : tap > last ? above : tap;
  }
  tap = tap < last ? tap : last;
  return tap > 0 ? tap : 0;
}

// The weights for a position that is `f` past a voxel, `pitch` apart.

INLINE void linear_weights(Real f, Real* weights, int pitch) {
  weights[0] = 1 - f;
  weights[pitch] = f;
}

INLINE void cubic_weights(Real f, Real* weights, int pitch) {
  const Real g = 1 - f;
  weights[0] = g * g * (g * (Real)(1.0 / 6));
  weights[pitch] = REAL_FMA(f * f, REAL_FMA(f, (Real)0.5, (Real)-1), (Real)(2.0 / 3));
  weights[2 * pitch] = REAL_FMA(g * g, REAL_FMA(g, (Real)0.5, (Real)-1), (Real)(2.0 / 3));
  weights[3 * pitch] = f * f * (f * (Real)(1.0 / 6));
}

// sin(x) / x for x = d pi / 3, with d from 0 to 1, by its Taylor series.
INLINE Real third_sinc(Real d) {
  const Real square = d * d * (Real)1.0966227112321509;
  Real sum = 1;
  UNROLL for (int n = sizeof(Real) == 4 ? 10 : 18; n > 0; n -= 2) {
    sum = REAL_FMA(square * (Real)(-1.0 / (n * (n + 1))), sum, (Real)1);
  }
  return sum;
}

// At a distance d the weight is sin(pi d) sin(pi d / 3) / d^2. The first factor differs only in
// sign, so it cancels, and the second is a, b or their sum. All are multiplied by f g.
INLINE void lanczos_weights(Real f, Real* weights, int pitch) {
  const Real g = 1 - f;
  const Real near_f = third_sinc(f) * g;
  const Real near_g = third_sinc(g) * f;
  const Real a = near_f * (f * f);
  const Real b = near_g * (g * g);
  const Real far_f = b / ((2 + f) * (2 + f));
  const Real far_g = a / ((2 + g) * (2 + g));
  const Real next_f = -(a + b) / ((1 + f) * (1 + f));
  const Real next_g = -(a + b) / ((1 + g) * (1 + g));
  const Real scale = 1 / (far_f + far_g + (next_f + next_g) + (near_f + near_g));
  weights[0] = far_f * scale;
  weights[pitch] = next_f * scale;
  weights[2 * pitch] = near_f * scale;
  weights[3 * pitch] = near_g * scale;
  weights[4 * pitch] = next_g * scale;
  weights[5 * pitch] = far_g * scale;
}
