// What the resampling kernels share. The dimensions are t, z, y, x and c. Along z, y and x, one
// after another, `firsts` has the first tap of each result (inverted outside the image) and
// `weights` a row for each of the TAPS(dim), if the dimension is WEIGHTED.

#define T_DIM 0
#define Z_DIM 1
#define Y_DIM 2
#define X_DIM 3
#define C_DIM 4

typedef struct {
  Position first;
  int is_outside;
  Work weights[MOST_TAPS];
} Window;

INLINE Window window_at(const Context* c, int dim, Position result) {
  Position first = result;
  Position weight = result;
  UNROLL for (int earlier = Z_DIM; earlier < dim; ++earlier) {
    first += NUMBER(extent[earlier]);
    if (WEIGHTED(earlier)) weight += TAPS(earlier) * NUMBER(extent[earlier]);
  }
  Window window;
  first = (Position)c->firsts[first];
  window.is_outside = first < 0;
  window.first = first < 0 ? ~first : first;
  UNROLL for (int k = 0; k < TAPS(dim); ++k) {
    window.weights[k] = WEIGHTED(dim) ? c->weights[weight + k * NUMBER(extent[dim])] : 0;
  }
  return window;
}

INLINE Work weigh(int dim, const Window* window, const Work* samples) {
#if BLENDS
  if (WEIGHTED(dim)) {
    Work sum = -0.0f;
    UNROLL for (int k = 0; k < TAPS(dim); ++k) {
      const Work more = WORK_FMA(window->weights[k], samples[k], sum);
      sum = window->weights[k] != 0 ? more : sum;
    }
    return sum;
  }
#endif
  return samples[0];
}

// A line of results along z, and the planes of the input that its latest one took, resampled.
typedef struct {
  Offsets corner;
  Window y;
  Work planes[TAPS(Z_DIM)];
} Column;

INLINE Column column_at(const Context* c, Offsets at, Position y, const Window* x) {
  Column column;
  column.y = window_at(c, Y_DIM, y);
  column.corner = moved(c, moved(c, at, Y_DIM, column.y.first), X_DIM, x->first);
  UNROLL for (int k = 0; k < TAPS(Z_DIM); ++k) column.planes[k] = 0;
  return column;
}

// Where the stride along x is known, as X_STRIDE, the taps of a row share one address.
#define MOVE_POINTER(k, T) row.in##k += start.of[k];
INLINE Work resample_plane(const Context* c, Offsets corner, const Window* y, const Window* x) {
  Work samples[TAPS(X_DIM)][TAPS(Y_DIM)];
  UNROLL for (int j = 0; j < TAPS(Y_DIM); ++j) {
    const Offsets start = moved(c, corner, Y_DIM, j);
    Context row = *c;
    EACH_LOAD(MOVE_POINTER)
    UNROLL for (int i = 0; i < TAPS(X_DIM); ++i) {
      Offsets at = moved(c, no_offsets(), X_DIM, i);
      UNROLL for (int k = 0; k < OPERANDS && X_STRIDE > 0; ++k) at.of[k] = i * X_STRIDE;
      samples[i][j] = loaded(c, fetch_loads(&row, at));
    }
  }
  Work sums[TAPS(X_DIM)];
  UNROLL for (int i = 0; i < TAPS(X_DIM); ++i) sums[i] = weigh(Y_DIM, y, samples[i]);
  return weigh(X_DIM, x, sums);
}

// Brings the rows that a column will take AHEAD planes later into the cache.
#define PREFETCH(k, T) asm volatile("prefetch.global.L2 [%0];" ::"l"(c->in##k + at.of[k]));
INLINE void look_ahead(const Context* c, Offsets corner, Position plane) {
#if NVIDIA_GENERATION > 0 && AHEAD > 0
  corner = moved(c, corner, Z_DIM, MIN(plane + AHEAD, NUMBER(domain[Z_DIM]) - 1));
  UNROLL for (int j = 0; j < MIN(TAPS(Y_DIM), 2); ++j) {
    const Offsets at = moved(c, corner, Y_DIM, j);
    EACH_LOAD(PREFETCH)
  }
#endif
}

// Makes the COLUMNS hold the planes from `first` on. `end` follows those that they hold, and
// begins as -1.
INLINE void advance(const Context* c, Column* columns, const Window* x, Position first,
                    Position* end) {
  if (first > *end || first < *end - TAPS(Z_DIM)) *end = first;
  NO_UNROLL for (; *end < first + TAPS(Z_DIM); ++*end) {
    UNROLL for (int n = 0; n < COLUMNS; ++n) {
      Work* const planes = columns[n].planes;
      look_ahead(c, columns[n].corner, *end);
      UNROLL for (int k = 1; k < TAPS(Z_DIM); ++k) planes[k - 1] = planes[k];
      planes[TAPS(Z_DIM) - 1] =
          resample_plane(c, moved(c, columns[n].corner, Z_DIM, *end), &columns[n].y, x);
    }
  }
}
