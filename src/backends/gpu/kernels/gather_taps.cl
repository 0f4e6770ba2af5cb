// What a gather makes of the taps at one place, which it reads from the source or from a stage.

#define ALL_TAPS (TAPS(0) * TAPS(1) * TAPS(2))
#ifdef STAGE
#define MEMORY LOCAL const Real*
#define STEP(k) ((k) == 0 ? 1 : (k) == 1 ? STAGE(0) : STAGE(0) * STAGE(1))
#define IS_UNIT_STEP 1
#else
#define MEMORY GLOBAL const Source*
#define STEP STRIDE
#define IS_UNIT_STEP IS_DENSE
#endif

typedef struct {
  Position offset[6];
  Real weight[6];
} Taps;

// In the interior, offsets count from the first tap.
INLINE Taps taps_of(const Context* c, int k, Place place, int is_interior) {
  Taps taps;
  UNROLL for (int i = 0; i < TAPS(k); ++i) {
    taps.offset[i] =
        STEP(k) *
        (is_interior ? i : fold_tap(place.first[k] + i, OF_AXIS(length, k), TAP_BORDER(k)));
  }
  taps.weight[0] = 1;
  if (TAPS(k) == 2) linear_weights(place.fraction[k], taps.weight, 1);
  if (TAPS(k) == 4) cubic_weights(place.fraction[k], taps.weight, 1);
  if (TAPS(k) == 6) lanczos_weights(place.fraction[k], taps.weight, 1);
  return taps;
}

// Offsets along x stay apart where they are constants, which loads take for nothing.
INLINE Work tap_at(MEMORY source, Position row, Position x, int is_interior) {
  return is_interior && IS_UNIT_STEP ? (source + row)[x]
                                     : source[(Position)(WRAPPING(row) + WRAPPING(x))];
}
#define TAP(i, j, k)                                                                          \
  tap_at(source, WRAPPING(base) + WRAPPING(z.offset[k]) + WRAPPING(y.offset[j]), x.offset[i], \
         is_interior)

#if VOTES
INLINE Work combined(MEMORY source, Position base, Taps x, Taps y, Taps z, int is_interior) {
  Work values[ALL_TAPS];
  Real weights[ALL_TAPS];
  int are_equal = 1;
  UNROLL for (int n = 0; n < ALL_TAPS; ++n) {
    const int i = n % TAPS(0), j = n / TAPS(0) % TAPS(1), k = n / (TAPS(0) * TAPS(1));
    values[n] = TAP(i, j, k);
    weights[n] = z.weight[k] * y.weight[j] * x.weight[i];
    are_equal &= values[n] == values[0];
  }
  Work winner = values[0];
  if (are_equal) return winner;
  Real most = -1;
  UNROLL for (int n = 0; n < ALL_TAPS; ++n) {
    Real total = 0;
    UNROLL for (int m = 0; m < ALL_TAPS; ++m) total += values[m] == values[n] ? weights[m] : 0;
    if (total > most || (total == most && values[n] < winner)) winner = values[n];
    most = MAX(most, total);
  }
  return winner;
}
#elif ALL_TAPS == 1
INLINE Work combined(MEMORY source, Position base, Taps x, Taps y, Taps z, int is_interior) {
  return TAP(0, 0, 0);
}
#else
// The sum along axis k up to tap i. The first of two weights in float32 is never 0.
INLINE Real with_tap(int k, int i, Real sum, Real weight, Real tap) {
  if (TAPS(k) == 1) return tap;
  const int counts = TAPS(k) == 4 || (TAPS(k) == 2 && i == 0 && sizeof(Real) == 4) || weight != 0;
  if (i == 0) return counts ? weight * tap : (Real)-0.0;
  return counts ? REAL_FMA(weight, tap, sum) : sum;
}

INLINE Work combined(MEMORY source, Position base, Taps x, Taps y, Taps z, int is_interior) {
  Real across_y[TAPS(0)] = {0};
  UNROLL for (int j = 0; j < TAPS(1); ++j) {
    UNROLL for (int i = 0; i < TAPS(0); ++i) {
      Real across_z = 0;
      UNROLL for (int k = 0; k < TAPS(2); ++k) {
        across_z = with_tap(2, k, across_z, z.weight[k], TAP(i, j, k));
      }
      across_y[i] = with_tap(1, j, across_y[i], y.weight[j], across_z);
    }
  }
  Real sum = 0;
  UNROLL for (int i = 0; i < TAPS(0); ++i) sum = with_tap(0, i, sum, x.weight[i], across_y[i]);
  return sum;
}
#endif

INLINE Work value_at(const Context* c, MEMORY source, Position base, Place place, int is_interior) {
  UNROLL for (int k = 0; k < 3; ++k) {
    if (is_interior) base = WRAPPING(base) + WRAPPING(place.first[k]) * WRAPPING(STEP(k));
  }
  return combined(source, base, taps_of(c, 0, place, is_interior),
                  taps_of(c, 1, place, is_interior), taps_of(c, 2, place, is_interior),
                  is_interior);
}
