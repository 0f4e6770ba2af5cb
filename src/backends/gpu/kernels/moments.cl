// The moments operator. A thread takes one run of a column. The first dimension is y, and the
// others tell the columns apart.

#define LOADS_IN_FLIGHT 16

KERNEL {
  BEGIN(c);
  Position run = (Position)BLOCK;
  const Position column = take_digit(&run, NUMBER(blocks_per_run)) * THREADS + THREAD;
  if (column >= NUMBER(columns)) return;
  const Offsets top = located(c, origin(c), 1, DIMS, column);
  const Position end = MIN((run + 1) * RUN, NUMBER(domain[0]));

  f32 first = 0;
  int count = 0;
  f64 distances = 0, squares = 0;
  NO_UNROLL for (Position y = run * RUN; y < end; y += LOADS_IN_FLIGHT) {
    f32 values[LOADS_IN_FLIGHT];
    UNROLL for (int i = 0; i < LOADS_IN_FLIGHT; ++i) {
      const Offsets at = moved(c, top, 0, MIN(y + i, end - 1));
      load_hook(c, fetch_loads(c, at), at, &values[i]);
    }
    UNROLL for (int i = 0; i < LOADS_IN_FLIGHT; ++i) {
      const int counts = values[i] == values[i] && y + i < end;
      if (counts && count == 0) first = values[i];
      const f64 distance = (f64)(counts ? values[i] : first) - (f64)first;
      count += counts;
      distances += distance;
      squares += distance * distance;
    }
  }

  const f64 shift = distances / (f64)MAX(count, 1);
  const f64 results[3] = {(f64)count, (f64)first + shift, squares - distances * shift};
  UNROLL for (int k = 0; k < 3; ++k) {
    const Position y = 3 * run + k - NUMBER(skipped);
    if (y >= 0 && y < NUMBER(extent[0])) c->out[moved(c, top, 0, y).of[OUT]] = results[k];
  }
}
