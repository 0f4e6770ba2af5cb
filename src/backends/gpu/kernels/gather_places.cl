// Where the samples of a gather read.
//
// Axes count from x here. `reals` holds the map's rows, the index of the output's first voxel, the
// whole source's lengths, the shifts of `interior_place` and the pushes.

#define MAP(k, column) c->a->reals[4 * (k) + (column)]
#define FIRST_INDEX(k) c->a->reals[12 + (k)]
#define WHOLE_LENGTH(k) c->a->reals[15 + (k)]
#define SHIFT(k) c->a->reals[18 + (k)]
#define PUSH(j, k) c->a->reals[21 + 3 * (j) + (k)]
#define OF_AXIS(name, k) \
  ((k) == 0 ? NUMBER(name##_x) : (k) == 1 ? NUMBER(name##_y) : NUMBER(name##_z))
#define STRIDE(k) ((k) == 0 && IS_DENSE ? 1 : OF_AXIS(stride, k))
// The high half of 2^20.
#define BIAS 0x41300000u

typedef struct {
  f64 along[3];
} Real3;

// A position: its first tap, counted from the start of the source's part, and how far it is past a
// voxel.
typedef struct {
  Position first[3];
  Real fraction[3];
  int is_valid;
} Place;

// Of the sample that is `steps` along the run from `index`.
INLINE Real3 position_of(const Context* c, Real3 index, Offsets at, int steps) {
  const Samples samples = fetch_loads(c, moved(c, at, RUN_DIM, steps));
  f64 results[RESULTS];
  LOAD_PROGRAM;
  if (steps != 0) index.along[3 - RUN_DIM] += steps;
  Real3 position;
  UNROLL for (int k = 0; k < 3; ++k) {
    f64 sum = fma(index.along[0], MAP(k, 0), fma(index.along[1], MAP(k, 1), MAP(k, 3)));
    if (HAS_DEPTH) sum = fma(index.along[2], MAP(k, 2), sum);
    UNROLL for (int j = 0; j < PUSHES; ++j) sum = fma(results[j], PUSH(j, k), sum);
    position.along[k] = sum;
  }
  return position;
}

INLINE f32 fraction_of(u32 bits) { return f32_of_bits(bits >> 9 | 0x3f800000) - 1; }

// Valid if no tap is past an edge. One sum puts the voxel and the fraction in a double's halves.
INLINE Place interior_place(const Context* c, Real3 position) {
  Place place = {{0, 0, 0}, {0, 0, 0}, 1};
  UNROLL for (int k = 0; k < 3; ++k) {
    if (IS_FIXED(k)) continue;
    const u64 bits = bits_of_f64(position.along[k] + SHIFT(k));
    const u32 first = (u32)(bits >> 32) - BIAS;
    place.first[k] = (i32)first;
    place.fraction[k] = fraction_of((u32)bits);
    place.is_valid &= first < (u32)MAX(OF_AXIS(length, k) - TAPS(k) + 1, 0);
    // Other modes treat the outer halves of the end voxels in their own ways.
    if (TAPS(k) == 1 && !(BORDER == 4 && GRID_MODE))
      place.is_valid &= (position.along[k] >= 0) & (position.along[k] <= WHOLE_LENGTH(k) - 1);
  }
  return place;
}

// Valid if it is inside.
INLINE Place any_place(const Context* c, Real3 position) {
  Place place = {{0, 0, 0}, {0, 0, 0}, 1};
  UNROLL for (int k = 0; k < 3; ++k) {
    if (IS_FIXED(k)) continue;
    const Position start = OF_AXIS(first, k) + (TAPS(k) - 1) / 2;
#if IS_SHORT
    const u64 from_end =
        bits_of_f64(position.along[k] + (0x1p20 + 0x1p-24 + 0.5 * GRID_MODE)) - ((u64)BIAS << 32);
    const u32 length = OF_AXIS(whole, k);
    place.is_valid &=
        GRID_MODE ? (u32)(from_end >> 32) < length : from_end < ((u64)(length - 1) << 32 | 512);
    const u64 bits = from_end + ((TAPS(k) == 1) - GRID_MODE) * (i64)0x80000000;
    place.first[k] = (i32)((u32)(bits >> 32) - (u32)start);
    place.fraction[k] = fraction_of((u32)bits);
#else
    const f64 near = snapped(position.along[k]);
    const int is_in = near >= inside_from(BORDER, GRID_MODE) &&
                      near < inside_until(WHOLE_LENGTH(k), BORDER, GRID_MODE);
    const f64 exact = !is_in ? 0 : sizeof(Real) == 8 && TAPS(k) > 1 ? position.along[k] : near;
    const f64 within = continued(exact, WHOLE_LENGTH(k), BORDER, GRID_MODE);
    const f64 voxel = floor(TAPS(k) == 1 ? within + 0.5 : within);
    place.is_valid &= is_in;
    place.first[k] = (Position)voxel - start;
    place.fraction[k] = (Real)(within - voxel);
#endif
  }
  return place;
}

INLINE Real3 index_of(const Context* c, Point point) {
  Real3 index;
  UNROLL for (int k = 0; k < 3; ++k) index.along[k] = FIRST_INDEX(k) + point.along[3 - k];
  return index;
}

// Where the source's part begins for the time point and the channel of `point`.
INLINE Position base_of(const Context* c, Point point) {
  return NUMBER(origin) + point.along[0] * NUMBER(stride_t) + point.along[4] * NUMBER(stride_c);
}

INLINE void put(const Context* c, Offsets at, int steps, Work value) {
  at = moved(c, at, RUN_DIM, steps);
  c->out[at.of[OUT]] = store_hook(c, fetch_stores(c, at), &value);
}
