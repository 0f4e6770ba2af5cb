// The rank pattern for any box. A thread settles its answer a bit at a time, from the highest in
// which the window's keys differ, by counting the keys below a trial value. A window of up to a
// hundred or so keys is kept in registers (KEPT is their number); a larger one is read again for
// each bit.

#if KEPT > 0
#define WINDOW_UNROLL UNROLL
#define WINDOW_RADIUS(dim) RADIUS(dim)
#else
#define WINDOW_UNROLL NO_UNROLL
#define WINDOW_RADIUS(dim)          \
  (int)(dim == 0   ? c->a->radius_t \
        : dim == 1 ? c->a->radius_z \
        : dim == 2 ? c->a->radius_y \
                   : c->a->radius_x)
#endif

// A loop over one dimension of the window, inside the loop that set `at##outer` and `off##outer`.
#define FOR_DIM(dim, outer, body)                                                          \
  WINDOW_UNROLL for (int step = -WINDOW_RADIUS(dim); step <= WINDOW_RADIUS(dim); ++step) { \
    const Position position = in_domain(c, dim, point.along[dim] + step);                  \
    const int off##dim = off##outer || IS_OUTSIDE(position);                               \
    const Offsets at##dim = moved(c, at##outer, dim, position);                            \
    body;                                                                                  \
  }

#define WITH_KEY(statement)                                         \
  const Work key = off3 ? OUTSIDE : loaded(c, fetch_loads(c, at3)); \
  statement
// Runs `statement` with each `key` of the window.
#define FOR_WINDOW(statement) \
  FOR_DIM(0, 4, FOR_DIM(1, 0, FOR_DIM(2, 1, FOR_DIM(3, 2, WITH_KEY(statement)))))

KERNEL {
  BEGIN(c);
  const Point point = first_point(c);
  if (!is_in_output(c, point)) return;
  const Offsets at4 = moved(c, origin(c), 4, point.along[4]);
  const int off4 = 0;

  Work in_all = ~(Work)0, in_any = 0;
#if KEPT > 0
  Work keys[KEPT];
  int count = 0;
  FOR_WINDOW(keys[count++] = key)
#define FOR_KEYS(statement)               \
  UNROLL for (int k = 0; k < KEPT; ++k) { \
    const Work key = keys[k];             \
    statement;                            \
  }
#else
#define FOR_KEYS FOR_WINDOW
#endif
  FOR_KEYS(in_all &= key; in_any |= key)

  Work answer = 0;
  NO_UNROLL for (int bit = KEY_BITS - 1; bit >= 0; --bit) {
    const Work trial = answer | (Work)1 << bit;
    if (in_all >> bit & 1) answer = trial;
    if (((in_all ^ in_any) >> bit & 1) == 0) continue;
    int below = 0;
    FOR_KEYS(below += key < trial)
    if (below <= NUMBER(rank)) answer = trial;
  }
  const Offsets to = output_offsets(c, point);
  c->out[to.of[OUT]] = store_hook(c, fetch_stores(c, to), &answer);
}
