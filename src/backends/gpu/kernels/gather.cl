// The gather pattern. A thread finds the taps of all its RUN samples and then reads them without a
// branch, so that many loads are on their way at once; the caches serve what neighbours share.
//
// Axes count from x here. `reals` holds the map's rows, the index of the output's first voxel, the
// source's lengths and the pushes.

#define MAP(k, column) c->a->reals[4 * (k) + (column)]
#define FIRST_INDEX(k) c->a->reals[12 + (k)]
#define WHOLE_LENGTH(k) c->a->reals[15 + (k)]
#define PUSH(j, k) c->a->reals[18 + 3 * (j) + (k)]
#define OF_AXIS(name, k) \
  ((k) == 0 ? NUMBER(name##_x) : (k) == 1 ? NUMBER(name##_y) : NUMBER(name##_z))
#define ALL_TAPS (TAPS(0) * TAPS(1) * TAPS(2))

// A position: the voxel at or before it, counted from the start of the source's part, and the rest.
typedef struct {
  Position cell[3];
  Real fraction[3];
  int is_inside;
} Place;

typedef struct {
  Position offset[6];
  Real weight[6];
} Taps;

#if IS_SHORT
// Along an axis of under 2^20 voxels, one sum puts the voxel and the fraction in a double's halves.
INLINE void settle(const Context* c, int k, f64 position, Place* place) {
  const u64 half_voxel = 0x80000000;
  const u64 from_end =
      bits_of_f64(position + (0x1p20 + 0x1p-24 + 0.5 * GRID_MODE)) - ((u64)0x41300000 << 32);
  const u32 length = OF_AXIS(whole, k);
  place->is_inside &=
      GRID_MODE ? (u32)(from_end >> 32) < length : from_end < ((u64)(length - 1) << 32 | 512);
  const u64 fixed = from_end + (TAPS(k) == 1 ? half_voxel : 0) - (GRID_MODE ? half_voxel : 0);
  place->cell[k] = (i32)((u32)(fixed >> 32) - (u32)OF_AXIS(first, k));
  place->fraction[k] = f32_of_bits((u32)fixed >> 9 | 0x3f800000) - 1;
}
#else
INLINE void settle(const Context* c, int k, f64 position, Place* place) {
  const f64 near = snapped(position);
  const int is_in = is_inside(near, WHOLE_LENGTH(k), BORDER, GRID_MODE);
  place->is_inside &= is_in;
  position = !is_in ? 0 : sizeof(Real) == 8 && TAPS(k) > 1 ? position : near;
  position = continued(position, WHOLE_LENGTH(k), BORDER, GRID_MODE);
  const f64 cell = floor(TAPS(k) == 1 ? position + 0.5 : position);
  place->cell[k] = (Position)cell - OF_AXIS(first, k);
  place->fraction[k] = (Real)(position - cell);
}
#endif

INLINE Place place_of(const Context* c, Point point, Offsets at) {
  const Samples samples = fetch_loads(c, at);
  f64 results[RESULTS];
  LOAD_PROGRAM;
  Place place;
  place.is_inside = 1;
  UNROLL for (int k = 0; k < 3; ++k) {
    place.cell[k] = 0;
    place.fraction[k] = 0;
    if (IS_FIXED(k)) continue;
    f64 position = fma(FIRST_INDEX(1) + point.along[2], MAP(k, 1), MAP(k, 3));
    position = fma(FIRST_INDEX(0) + point.along[3], MAP(k, 0), position);
    if (HAS_DEPTH) position = fma(FIRST_INDEX(2) + point.along[1], MAP(k, 2), position);
    UNROLL for (int j = 0; j < PUSHES; ++j) position = fma(results[j], PUSH(j, k), position);
    settle(c, k, position, &place);
  }
  return place;
}

INLINE Taps taps_of(const Context* c, int k, Place place, int folds) {
  Taps taps;
  const Position first = WRAPPING(place.cell[k]) - (TAPS(k) - 1) / 2;
  const Position stride = k == 0 && IS_DENSE ? 1 : OF_AXIS(stride, k);
  UNROLL for (int i = 0; i < TAPS(k); ++i) {
    const Position tap = WRAPPING(first) + i;
    taps.offset[i] = (folds ? fold_tap(tap, OF_AXIS(length, k), TAP_BORDER(k)) : tap) * stride;
  }
  taps.weight[0] = 1;
  if (TAPS(k) == 2) linear_weights(place.fraction[k], taps.weight, 1);
  if (TAPS(k) == 4) cubic_weights(place.fraction[k], taps.weight, 1);
  if (TAPS(k) == 6) lanczos_weights(place.fraction[k], taps.weight, 1);
  return taps;
}

INLINE int is_interior(const Context* c, Place place) {
  int is_in = 1;
  UNROLL for (int k = 0; k < 3; ++k) {
    const Position room = MAX(OF_AXIS(length, k) - TAPS(k) + 1, 0);
    if (!IS_FIXED(k)) is_in &= WRAPPING(place.cell[k]) - (TAPS(k) - 1) / 2 < WRAPPING(room);
  }
  return is_in;
}

#if VOTES
INLINE Work combined(GLOBAL const Source* source, Taps x, Taps y, Taps z) {
  Work values[ALL_TAPS];
  Real weights[ALL_TAPS];
  int are_equal = 1;
  UNROLL for (int n = 0; n < ALL_TAPS; ++n) {
    const int i = n % TAPS(0), j = n / TAPS(0) % TAPS(1), k = n / (TAPS(0) * TAPS(1));
    values[n] = source[z.offset[k] + y.offset[j] + x.offset[i]];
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
INLINE Work combined(GLOBAL const Source* source, Taps x, Taps y, Taps z) {
  return source[z.offset[0] + y.offset[0] + x.offset[0]];
}
#else
// The sum along axis k up to tap i. The first of two weights in float32 is never 0.
INLINE Real with_tap(int k, int i, Real sum, Real weight, Real tap) {
  if (TAPS(k) == 1) return tap;
  const int counts = TAPS(k) == 4 || (TAPS(k) == 2 && i == 0 && sizeof(Real) == 4) || weight != 0;
  if (i == 0) return counts ? weight * tap : (Real)-0.0;
  return counts ? REAL_FMA(weight, tap, sum) : sum;
}

INLINE Work combined(GLOBAL const Source* source, Taps x, Taps y, Taps z) {
  Real across_y[TAPS(0)] = {0};
  UNROLL for (int j = 0; j < TAPS(1); ++j) {
    UNROLL for (int i = 0; i < TAPS(0); ++i) {
      Real across_z = 0;
      UNROLL for (int k = 0; k < TAPS(2); ++k) {
        const Real tap =
            (source + (z.offset[k] + y.offset[j] + x.offset[0]))[x.offset[i] - x.offset[0]];
        across_z = with_tap(2, k, across_z, z.weight[k], tap);
      }
      across_y[i] = with_tap(1, j, across_y[i], y.weight[j], across_z);
    }
  }
  Real sum = 0;
  UNROLL for (int i = 0; i < TAPS(0); ++i) sum = with_tap(0, i, sum, x.weight[i], across_y[i]);
  return sum;
}
#endif

INLINE Work value_at(const Context* c, GLOBAL const Source* source, Place place, int folds) {
  const Work value = combined(source, taps_of(c, 0, place, folds), taps_of(c, 1, place, folds),
                              taps_of(c, 2, place, folds));
  return place.is_inside ? value : OUTSIDE;
}

KERNEL {
  BEGIN(c);
  const Point first = first_point(c);
  if (!is_in_output(c, first)) return;
  GLOBAL const Source* const from = source + (NUMBER(origin) + first.along[0] * NUMBER(stride_t) +
                                              first.along[4] * NUMBER(stride_c));

  Offsets at[RUN];
  Place places[RUN];
  int any_inside = 0, all_interior = HAS_INTERIOR;
  UNROLL for (int i = 0; i < RUN; ++i) {
    // Past the end, the last sample is made again.
    Point point = first;
    point.along[RUN_DIM] = MIN(first.along[RUN_DIM] + i, NUMBER(extent[RUN_DIM]) - 1);
    at[i] = output_offsets(c, point);
    places[i] = place_of(c, point, at[i]);
    any_inside |= places[i].is_inside;
    all_interior &= is_interior(c, places[i]);
  }

  Work values[RUN];
  if (!any_inside) {
    UNROLL for (int i = 0; i < RUN; ++i) values[i] = OUTSIDE;
  } else if (all_interior) {
    UNROLL for (int i = 0; i < RUN; ++i) values[i] = value_at(c, from, places[i], 0);
  } else {
    UNROLL for (int i = 0; i < RUN; ++i) values[i] = value_at(c, from, places[i], 1);
  }
  UNROLL for (int i = 0; i < RUN; ++i) {
    c->out[at[i].of[OUT]] = store_hook(c, fetch_stores(c, at[i]), values + i);
  }
}
