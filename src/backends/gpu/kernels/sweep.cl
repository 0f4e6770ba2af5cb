// A reduction's trip over its samples. The first FIRST_DIM dimensions tell the groups apart, and
// `parts` blocks share each group. The kernel defines State and `gather`.

typedef struct State State;
INLINE void gather(const Context* c, State* state, const Work* results);

INLINE Offsets group_start(const Context* c) {
  return located(c, origin(c), 0, FIRST_DIM, (Position)BLOCK / NUMBER(parts));
}

INLINE void sweep(const Context* c, Offsets group, State* state) {
  Work results[RESULTS];
  Position first = (Position)BLOCK % NUMBER(parts) * (BATCH * THREADS) + THREAD;
  NO_UNROLL for (; is_whole_batch(c, first); first += NUMBER(parts) * (BATCH * THREADS)) {
    Run runs[BATCH];
    fetch_batch(c, group, first, runs);
    UNROLL for (int k = 0; k < BATCH * RUN; ++k) {
      evaluate_in_run(c, &runs[k / RUN], k % RUN, results);
      gather(c, state, results);
    }
  }
  NO_UNROLL for (int b = 0; b < BATCH; ++b) {
    NO_UNROLL for (int i = 0; i < run_length(c, first + b * THREADS); ++i) {
      evaluate_at(c, moved(c, run_start(c, group, first + b * THREADS), DIMS - 1, i), results);
      gather(c, state, results);
    }
  }
}
