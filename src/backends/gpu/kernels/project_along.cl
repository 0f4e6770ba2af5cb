// A projection along memory: LANES neighbouring threads share a block, each loading DEPTH samples
// at a time.

#define LINES (THREADS / LANES)
#define PITCH (LANES + 1)

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(Work, shared);
  const Position first = (Position)BLOCK * LINES;
  const Position length = NUMBER(extent[0]);
  const Position line = MIN(first + THREAD / LANES, NUMBER(lines) - 1);
  const Offsets start = located(c, origin(c), 1, DIMS, line);
  Work total = 0;
  NO_UNROLL for (Position done = THREAD % LANES; done < length; done += DEPTH * LANES) {
    Work values[DEPTH];
    UNROLL for (int k = 0; k < DEPTH; ++k) {
      const Offsets at = moved(c, start, 0, MIN(done + k * LANES, length - 1));
      load_hook(c, fetch_loads(c, at), at, &values[k]);
    }
    UNROLL for (int k = 0; k < DEPTH; ++k) {
      total = !SUMS || done + k * LANES < length ? combine(total, values[k]) : total;
    }
  }
  shared[THREAD / LANES * PITCH + THREAD % LANES] = total;
  BARRIER();
  if (THREAD >= LINES || first + THREAD >= NUMBER(lines)) return;
  const Offsets at = located(c, origin(c), 1, DIMS, first + THREAD);
  total = first_total(c, at);
  UNROLL for (int k = 0; k < LANES; ++k) total = combine(total, shared[THREAD * PITCH + k]);
  store_total(c, at, total);
}
