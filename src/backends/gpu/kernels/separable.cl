// The line pattern with short windows, all axes in one march. Each plane is filtered along x from
// one local array into another, then along y into registers, where the sums along z are kept too.

#define STAGED_CELLS (FETCHES * THREADS)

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

// Each plane moves every sum one place along, adding a tap on the way, so nothing is copied. A
// filter shorter than the longest starts further along, and its sums then wait for the others.
INLINE Work filter_z(const Context* c, int f, Work value, Work* sums) {
  UNROLL for (int place = 2 * RZ; place >= 0; --place) {
    const int tap = place - (RZ - RADIUS(f) + SKIP(f));
    const Work sum = sums[MAX(place - 1, 0)];
    if (tap > SPAN(f)) {
      sums[place] = sum;
    } else if (tap >= 0) {
      sums[place] = tap == 0 ? FIRST_TAP(f, value) : NEXT_TAP(f, tap, value, sum);
    }
  }
  return sums[2 * RZ];
}

INLINE void advance_terms(const Context* c, const Work* columns, Work* sums, Work* results) {
  UNROLL for (int k = 0; k < ROWS * TERMS; ++k) {
    const int f = FIRST_Z + k % TERMS;
    results[k] =
        filter_z(c, f, columns[(PARENT(f) - FIRST_Y) * ROWS + k / TERMS], sums + k * (2 * RZ + 1));
  }
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(Work, staged);
  LOCAL Work* const filtered = staged + STAGED_CELLS;
  March m;
  start_march(c, &m);
  Work sums[ROWS * TERMS * (2 * RZ + 1)];
  UNROLL for (int k = 0; k < ROWS * TERMS * (2 * RZ + 1); ++k) sums[k] = 0;
  Work columns[Y_FILTERS * ROWS], results[ROWS * TERMS];

  // A plane that the border repeats is filtered along x and y only once.
  const int first = first_fresh_step(c, &m), last = last_fresh_step(c, &m);
  fetch_plane(c, &m, first);
  stage_plane(c, &m, first, staged);
  fetch_others(c, &m, 0);
  NO_UNROLL for (int step = first; step <= last; ++step) {
    BARRIER();
    filter_x(c, staged, filtered);
    BARRIER();
    stage_plane(c, &m, step + 1, staged);
    filter_y(c, filtered, columns);
    NO_UNROLL for (int again = step == first ? first : 0; again > 0; --again) {
      advance_terms(c, columns, sums, results);
    }
    advance_terms(c, columns, sums, results);
    store_plane(c, &m, step, results);
    fetch_others(c, &m, step + 1);
  }
  NO_UNROLL for (int step = last + 1; step < step_count(&m); ++step) {
    advance_terms(c, columns, sums, results);
    store_plane(c, &m, step, results);
    fetch_others(c, &m, step + 1);
  }
}
