// The filters of the line pattern with short windows, for a march or for strips.
//
// Terms share what they can. Filters are numbered through: X_FILTERS along x, then Y_FILTERS along
// y, then one along z for each of the TERMS. Filter f has RADIUS(f), its weights begin at
// WEIGHT(f), and it reads the result of filter PARENT(f). Unless MIRROR(f) is 0, the weights past
// the middle are those before it, times that sign; few distinct weights stay in registers. It
// leaves out the first SKIP(f) places of its window, and takes the next SPAN(f) + 1.

// Loops need bounds like these to be unrolled by every compiler.
#define LONGEST_SPAN (2 * MAX(RX, RY))
#define LONGEST_RUN MAX(RUN, ROWS)
#define FIRST_Y X_FILTERS
#define FIRST_Z (X_FILTERS + Y_FILTERS)

#if IS_MAXIMUM
#define FIRST_TAP(f, value) (value)
#define NEXT_TAP(f, tap, value, sum) MAX(value, sum)
#else
INLINE Work weight(const Context* c, int f, int tap) {
  if (tap <= RADIUS(f) || MIRROR(f) == 0) return c->a->weights[WEIGHT(f) + tap];
  const Work twin = c->a->weights[WEIGHT(f) + 2 * RADIUS(f) - tap];
  return MIRROR(f) > 0 ? twin : -twin;
}
#define FIRST_TAP(f, value) (weight(c, f, SKIP(f)) * (value))
#define NEXT_TAP(f, tap, value, sum) WORK_FMA(weight(c, f, SKIP(f) + (tap)), value, sum)
#endif

// Applies filter f to `count` neighbouring windows of `in`, which has `reach` more values at each
// end.
INLINE void filter_run(const Context* c, int f, int count, int reach, const Work* in, Work* out) {
  const int span = SPAN(f);
  in += reach - RADIUS(f) + SKIP(f);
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
      out[i] = k == 0 ? FIRST_TAP(f, in[i]) : NEXT_TAP(f, k, in[i + k], out[i]);
    }
  }
}

typedef struct {
  Work v[4];
} ALIGNED(16) Quad;

#define RUN_QUADS ((RUN + 2 * RX + 3) / 4)

// Filters TALL rows of TILE_X outputs. Neighbouring threads take neighbouring rows, and both
// pitches are an odd number of quads, so wide accesses meet no bank twice.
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
