// The line pattern with short windows, all axes in one march. Each plane is filtered along x from one
// local array into another, then along y into registers, where the sums along z are kept too.
//
// Terms share what they can. Filters are numbered through: X_FILTERS along x, then Y_FILTERS along y,
// then one along z for each of the TERMS. Filter f has RADIUS(f), its weights begin at WEIGHT(f), and
// it reads the result of filter PARENT(f).

// Loops need bounds like these to be unrolled by every compiler.
#define LONGEST_SPAN (2 * MAX(RX, RY))
#define LONGEST_RUN MAX(RUN, ROWS)
#define FIRST_Y X_FILTERS
#define FIRST_Z (X_FILTERS + Y_FILTERS)

#if IS_MAXIMUM
#define FIRST_TAP(weight, value) (value)
#define NEXT_TAP(weight, value, sum) MAX(value, sum)
#else
#define FIRST_TAP(weight, value) (c->a->weights[weight] * (value))
#define NEXT_TAP(weight, value, sum) WORK_FMA(c->a->weights[weight], value, sum)
#endif

// Applies filter f to `count` neighbouring windows of `in`, which has `reach` more values at each end.
INLINE void filter_run(const Context* c, int f, int count, int reach, const Work* in, Work* out) {
  const int span = 2 * RADIUS(f);
  in += reach - RADIUS(f);
  if (IS_MAXIMUM && count <= span + 1) {
    // The windows share their middle, and grow from it to the left and to the right.
    Work left = 0, right = 0;
    UNROLL for (int i = LONGEST_SPAN; i >= 0; --i) {
      if (i > span) continue;
      left = MAX(left, in[i]);
      if (i < count) out[i] = left;
    }
    UNROLL for (int i = 1; i < LONGEST_RUN; ++i) {
      if (i >= count) continue;
      right = MAX(right, in[i + span]);
      out[i] = MAX(out[i], right);
    }
    return;
  }
  UNROLL for (int k = 0; k <= LONGEST_SPAN; ++k) {
    UNROLL for (int i = 0; i < LONGEST_RUN; ++i) {
      if (k > span || i >= count) continue;
      out[i] = k == 0 ? FIRST_TAP(WEIGHT(f), in[i]) : NEXT_TAP(WEIGHT(f) + k, in[i + k], out[i]);
    }
  }
}

typedef struct {
  Work v[4];
} ALIGNED(16) Quad;

#define RUN_QUADS ((RUN + 2 * RX + 3) / 4)
#define STAGED_CELLS (FETCHES * THREADS)

// Neighbouring threads take neighbouring rows, and both pitches are an odd number of quads, so wide
// accesses meet no bank twice.
INLINE void filter_x(const Context* c, LOCAL const Work* staged, LOCAL Work* filtered) {
  NO_UNROLL for (int job = THREAD; job < TALL * (TILE_X / RUN); job += THREADS) {
    const int row = job % TALL, column = job / TALL * RUN;
    Work in[4 * RUN_QUADS], out[RUN];
    UNROLL for (int q = 0; q < RUN_QUADS; ++q) {
      const Quad quad = ((LOCAL const Quad*)(staged + row * PITCH + column))[q];
      UNROLL for (int i = 0; i < 4; ++i) in[4 * q + i] = quad.v[i];
    }
    UNROLL for (int f = 0; f < X_FILTERS; ++f) {
      filter_run(c, f, RUN, RX, in, out);
      UNROLL for (int q = 0; q < RUN / 4; ++q) {
        const Quad quad = {{out[4 * q], out[4 * q + 1], out[4 * q + 2], out[4 * q + 3]}};
        ((LOCAL Quad*)(filtered + (f * TALL + row) * FILTERED_PITCH + column))[q] = quad;
      }
    }
    if (TALL * (TILE_X / RUN) <= THREADS) break;
  }
}

// `columns` gets ROWS results for each filter along y.
INLINE void filter_y(const Context* c, LOCAL const Work* filtered, Work* columns) {
  UNROLL for (int parent = 0; parent < X_FILTERS; ++parent) {
    Work in[ROWS + 2 * RY];
    UNROLL for (int i = 0; i < ROWS + 2 * RY; ++i) {
      in[i] = filtered[(parent * TALL + ROW + i) * FILTERED_PITCH + COLUMN];
    }
    UNROLL for (int f = FIRST_Y; f < FIRST_Z; ++f) {
      if (PARENT(f) == parent) filter_run(c, f, ROWS, RY, in, columns + (f - FIRST_Y) * ROWS);
    }
  }
}

// Each plane moves every sum one place along, adding a tap on the way, so nothing is copied. A filter
// shorter than the longest starts further along, and its sums then wait for the others.
INLINE Work filter_z(const Context* c, int f, Work value, Work* sums) {
  UNROLL for (int place = 2 * RZ; place >= 0; --place) {
    const int tap = place - (RZ - RADIUS(f));
    const Work sum = sums[MAX(place - 1, 0)];
    if (tap > 2 * RADIUS(f)) sums[place] = sum;
    else if (tap > 0) sums[place] = NEXT_TAP(WEIGHT(f) + tap, value, sum);
    else if (tap == 0) sums[place] = FIRST_TAP(WEIGHT(f), value);
  }
  return sums[2 * RZ];
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(Work, staged);
  LOCAL Work* const filtered = staged + STAGED_CELLS;
  March m;
  start_march(c, &m);
  Work sums[ROWS * TERMS * (2 * RZ + 1)];
  UNROLL for (int k = 0; k < ROWS * TERMS * (2 * RZ + 1); ++k) sums[k] = 0;

  int step = 0;
  int next = repeats(c, &m, 0);  // The step that takes in the next plane.
  fetch_plane(c, &m, 0);
  stage_plane(c, &m, 0, next, staged);
  fetch_others(c, &m, 0);
  NO_UNROLL do {
    const int after = next + repeats(c, &m, next);
    BARRIER();
    filter_x(c, staged, filtered);
    BARRIER();
    Work columns[Y_FILTERS * ROWS], results[ROWS * TERMS];
    if (V1 == 2) stage_plane(c, &m, next, after, staged);
    filter_y(c, filtered, columns);
    if (V1 == 1) stage_plane(c, &m, next, after, staged);
    NO_UNROLL do {
      UNROLL for (int k = 0; k < ROWS * TERMS; ++k) {
        const int f = FIRST_Z + k % TERMS;
        results[k] = filter_z(c, f, columns[(PARENT(f) - FIRST_Y) * ROWS + k / TERMS], sums + k * (2 * RZ + 1));
      }
      store_plane(c, &m, step++, results);
      fetch_others(c, &m, step);
    } while (V2 != 1 && RZ > 0 && step < next);
    if (V1 == 0) stage_plane(c, &m, next, after, staged);
    next = after;
  } while (step < step_count(&m));
}
