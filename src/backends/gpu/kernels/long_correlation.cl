// The line pattern for one correlation of any length, with its weights in `table`. The taps go
// through the tile CHUNK at a time, and through registers RUN at a time.

// Adds `count` taps, at most RUN. `values` holds the RUN cells before `cells`, and is moved on.
INLINE void add_taps(LOCAL const Work* cells, LOCAL const Work* weights, int count, Work* values,
                     Work* sums) {
  UNROLL for (int k = 0; k < RUN; ++k) {
    if (k >= count) break;
    const Work weight = weights[k];
    UNROLL for (int i = 0; i < RUN; ++i) sums[i] = WORK_FMA(weight, values[(k + i) % RUN], sums[i]);
    values[k] = cells[k];
  }
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(Work, weights);
  LOCAL Work* const tile = weights + CHUNK;
  LOCAL const Work* const cells = tile + LANE * PITCH + SEGMENT * RUN;
  Lane lanes[MOVED_LANES];
  find_lanes(c, lanes);
  // Adding to -0 changes nothing, so the first tap is a plain product.
  Work sums[RUN], values[RUN];
  UNROLL for (int i = 0; i < RUN; ++i) sums[i] = -(Work)0;

  const int taps = (int)NUMBER(taps);
  NO_UNROLL for (int done = 0; done < taps; done += CHUNK) {
    const int count = MIN(taps - done, CHUNK);
    BARRIER();
    if (THREAD < count) weights[THREAD] = table[done + THREAD];
    load_cells(c, lanes, done - NUMBER(before), LENGTH + count - 1, tile);
    BARRIER();
    UNROLL for (int i = 0; i < RUN; ++i) values[i] = cells[i];
    int tap = 0;
    NO_UNROLL for (; tap + RUN <= count; tap += RUN)
        add_taps(cells + tap + RUN, weights + tap, RUN, values, sums);
    add_taps(cells + tap + RUN, weights + tap, count - tap, values, sums);
  }
  store_results(c, lanes, sums, tile);
}
