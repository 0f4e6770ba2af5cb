// Dense correlation with a small box, as a march. A thread keeps the sums of all the planes that
// are under way, so each cell that it reads from local memory serves many weights.
//
// Along the marched dimension (0), y (1) and x (2) the box has SIZE places, of which BEFORE precede
// the output's own. USED has a bit for each weight that is not zero, 30 to a word. Knowing that a
// plane IS_SINGLE, the compiler drops the fetch of the next.

#define DEPTH (2 * RZ + 1)

// The weight for the sample at an offset from the output's own; -1 for none.
INLINE int tap_at(int z, int y, int x) {
  z += BEFORE(0), y += BEFORE(1), x += BEFORE(2);
  if (z < 0 || z >= SIZE(0) || y < 0 || y >= SIZE(1) || x < 0 || x >= SIZE(2)) return -1;
  const int tap = (z * SIZE(1) + y) * SIZE(2) + x;
  return (USED(tap / 30) >> tap % 30 & 1) != 0 ? tap : -1;
}

// `sums` has ROWS for each plane, the youngest first.
INLINE void add_plane(const Context* c, LOCAL const Work* staged, Work* sums) {
  UNROLL for (int k = DEPTH * ROWS - 1; k >= 0; --k) sums[k] = k < ROWS ? 0 : sums[k - ROWS];
  UNROLL for (int x = 0; x <= 2 * RX; ++x) {
    Work cells[ROWS + 2 * RY];
    UNROLL for (int i = 0; i < ROWS + 2 * RY; ++i) cells[i] =
        staged[(ROW + i) * PITCH + COLUMN + x];
    UNROLL for (int y = 0; y <= 2 * RY; ++y) {
      UNROLL for (int z = 0; z < DEPTH; ++z) {
        const int tap = tap_at(z - RZ, y - RY, x - RX);
        UNROLL for (int i = 0; i < ROWS; ++i) {
          if (tap < 0) continue;
          sums[z * ROWS + i] = WORK_FMA(c->a->weights[tap], cells[i + y], sums[z * ROWS + i]);
        }
      }
    }
  }
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(Work, memory);
  March m;
  start_march(c, &m);
  Work sums[DEPTH * ROWS];
  UNROLL for (int k = 0; k < DEPTH * ROWS; ++k) sums[k] = 0;

  fetch_plane(c, &m, 0);
  NO_UNROLL for (int step = 0; step < (IS_SINGLE ? 1 : step_count(&m)); ++step) {
    // Even and odd planes have their own cells, so one barrier a step is enough.
    LOCAL Work* const staged = memory + (step & 1) * FETCHES * THREADS;
    stage_plane(c, &m, step, staged);
    fetch_others(c, &m, step);
    BARRIER();
    add_plane(c, staged, sums);
    store_plane(c, &m, step, sums + (DEPTH - 1) * ROWS);
  }
}
