// A projection across rows: a thread takes one run of results, and loads DEPTH samples of their
// block at a time.

KERNEL {
  BEGIN(c);
  const Position number = (Position)BLOCK * THREADS + THREAD;
  // Spare blocks lie so far past the end that their samples' numbers could overflow.
  if (number > NUMBER(samples) / RUN) return;
  const int count = run_length(c, number);
  if (count == 0) return;
  const Offsets start = run_start(c, origin(c), number);
  const Position length = NUMBER(extent[0]);
  if (count < RUN) {
    NO_UNROLL for (int i = 0; i < count; ++i) {
      const Offsets at = moved(c, start, DIMS - 1, i);
      Work total = first_total(c, at);
      NO_UNROLL for (Position k = 0; k < length; ++k) {
        Work value;
        evaluate_at(c, moved(c, at, 0, k), &value);
        total = combine(total, value);
      }
      store_total(c, at, total);
    }
    return;
  }

  Work totals[RUN];
  UNROLL for (int i = 0; i < RUN; ++i) totals[i] = first_total(c, moved(c, start, DIMS - 1, i));
  NO_UNROLL for (Position done = 0; done < length; done += DEPTH) {
    Run runs[DEPTH];
    UNROLL for (int k = 0; k < DEPTH; ++k) {
      Run* const run = &runs[k];
      const Offsets at = run->at = moved(c, start, 0, MIN(done + k, length - 1));
      EACH_LOAD(FETCH_RUN)
    }
    UNROLL for (int k = 0; k < DEPTH; ++k) {
      UNROLL for (int i = 0; i < RUN; ++i) {
        Work value;
        evaluate_in_run(c, &runs[k], i, &value);
        // A sample that comes twice cannot change a maximum.
        totals[i] = !SUMS || done + k < length ? combine(totals[i], value) : totals[i];
      }
    }
  }
  UNROLL for (int i = 0; i < RUN; ++i) store_total(c, moved(c, start, DIMS - 1, i), totals[i]);
}
