// The histogram pattern, into a table of zeros. A block counts WINDOW bins at a time in local
// memory. It starts around the first sample's bin, if any, which for most images is all that it
// takes, and sweeps again only for bins that it met elsewhere. With WINDOW 0 it counts straight
// into the table.

#define NO_BIN 0xffffffffu

// Bins are counted from `anchor`, with wrapping, so those below it come last.
struct State {
  LOCAL u32* counts;
  GLOBAL Out* table;
  u32 anchor, begin, width;
  u32 before_next;  // One less than the first bin met beyond the window.
};

INLINE void gather(const Context* c, State* state, const Work* results) {
  const int is_bin = results[0] < (Work)c->a->bins;
#if WINDOW == 0
  if (is_bin) global_add(state->table + (Position)results[0] * NUMBER(table_stride), 1);
#else
  const u32 bin = (sizeof(Work) == 4 || is_bin ? (u32)results[0] : NO_BIN) - state->anchor;
  if (bin - state->begin < state->width) {
    local_increment(state->counts + (bin - state->begin));
  } else if (!ONE_WINDOW && is_bin && bin > state->begin) {
    state->before_next = MIN(state->before_next, bin - 1);
  }
#endif
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(u32, counts);
  const Offsets group = group_start(c);
  const u32 bins = (u32)c->a->bins;
  State state = {counts, c->out + group.of[OUT], 0, 0, WINDOW, NO_BIN};
#if WINDOW == 0
  sweep(c, group, &state);
#else
  if (!ONE_WINDOW) {
    Work first;
    evaluate_at(c, group, &first);
    if (first < bins) state.anchor = (u32)MIN(MAX(first, WINDOW / 2) - WINDOW / 2, bins - WINDOW);
  }
  LOCAL u32* const before_next = counts + WINDOW;
  while (state.width > 0) {
    for (int k = THREAD; k <= WINDOW; k += THREADS) counts[k] = k < WINDOW ? 0 : NO_BIN;
    BARRIER();
    sweep(c, group, &state);
    if (state.before_next != NO_BIN) local_min(before_next, state.before_next);
    BARRIER();
    for (u32 k = THREAD; k < state.width; k += THREADS) {
      const u32 bin = state.anchor + state.begin + k;
      if (counts[k] != 0 && bin < bins) {
        global_add(state.table + (Position)bin * NUMBER(table_stride), counts[k]);
      }
    }
    state.begin = *before_next + 1;
    state.width = MIN(0u - state.begin, WINDOW);
    state.before_next = NO_BIN;
    BARRIER();
  }
#endif
}
