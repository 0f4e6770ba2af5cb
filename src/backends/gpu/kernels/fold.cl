// The fold pattern. Each block writes a row of results; the host folds several rows again.
// KIND(k) is 0 for a sum, 1 for a minimum and 2 for a maximum.

struct State {
  Work totals[RESULTS];
};

INLINE Work combine(int kind, Work a, Work b) {
  return kind == 0 ? (Work)((u64)a + (u64)b) : kind == 1 ? MIN(a, b) : MAX(a, b);
}

INLINE void gather(const Context* c, State* state, const Work* results) {
  UNROLL for (int k = 0; k < RESULTS; ++k) {
    state->totals[k] = combine(KIND(k), state->totals[k], results[k]);
  }
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(Work, shared);
  const Work highest = (Work)(~(u64)0 >> 1);
  const Offsets group = group_start(c);
  State state;
  UNROLL for (int k = 0; k < RESULTS; ++k) {
    state.totals[k] = KIND(k) == 0 ? 0 : KIND(k) == 1 ? highest : ~highest;
  }
  sweep(c, group, &state);

  UNROLL for (int k = 0; k < RESULTS; ++k) shared[k * THREADS + THREAD] = state.totals[k];
  NO_UNROLL for (int gap = THREADS / 2; gap > 0; gap /= 2) {
    BARRIER();
    UNROLL for (int k = 0; k < RESULTS; ++k) {
      LOCAL Work* const cell = shared + k * THREADS + THREAD;
      if (THREAD < gap) cell[0] = combine(KIND(k), cell[0], cell[gap]);
    }
  }
  BARRIER();
  if (THREAD < RESULTS) {
    const Position cell = (Position)BLOCK % NUMBER(parts) * RESULTS + THREAD;
    c->out[group.of[OUT] + cell * NUMBER(table_stride)] = shared[THREAD * THREADS];
  }
}
