// The rank pattern for the median of 3x3x3, as a march. A thread has WORDS words of outputs.

#define WORDS (ROWS / PACK)

// The sorted triples along x of the rows that the thread's outputs reach.
INLINE void sort_rows(LOCAL const Work* staged, Keys* triples) {
  UNROLL for (int k = 0; k < 3 * (WORDS + 2); ++k) {
    LOCAL const Work* const cell = staged + (ROW + k / 3) * PITCH + COLUMN + k % 3;
    triples[k] = PACK == 2 ? cell[0] + (cell[WORDS * PITCH] << 16) : cell[0];
  }
  UNROLL for (int row = 0; row < WORDS + 2; ++row) sort_three(triples + 3 * row);
}

// What a word of outputs remembers of the planes so far.
typedef struct {
  Keys before[9], last[9], middles[10];
} History;

// Even steps merge the last plane with the new one; odd steps use that merge again.
INLINE Keys next_median(History* history, const Keys* triples, int is_odd) {
  Keys plane[9];
  UNROLL for (int k = 0; k < 9; ++k) plane[k] = triples[k];
  sort_triples(plane);
  if (is_odd) {
    UNROLL for (int k = 0; k < 9; ++k) history->last[k] = plane[k];
    return middle_of_runs(history->middles, plane, 9);
  }
  merge_middles(history->last, plane, history->middles);
  const Keys median = middle_of_runs(history->middles, history->before, 9);
  UNROLL for (int k = 0; k < 9; ++k) history->before[k] = plane[k];
  return median;
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(Work, cells);
  March m;
  start_march(c, &m);
  History history[WORDS];
  UNROLL for (int k = 0; k < WORDS * 9; ++k) history[k / 9].before[k % 9] =
      history[k / 9].last[k % 9] = 0;

  fetch_plane(c, &m, 0);
  NO_UNROLL for (int pair = 0; pair < step_count(&m); pair += 2) {
    UNROLL for (int is_odd = 0; is_odd < 2; ++is_odd) {
      // Even and odd planes have their own cells, so one barrier a step is enough.
      LOCAL Work* const staged = cells + is_odd * FETCHES * THREADS;
      stage_plane(c, &m, pair + is_odd, staged);
      fetch_others(c, &m, pair + is_odd);
      BARRIER();
      Keys triples[3 * (WORDS + 2)];
      Work results[ROWS];
      sort_rows(staged, triples);
      UNROLL for (int word = 0; word < WORDS; ++word) {
        const Keys median = next_median(&history[word], triples + 3 * word, is_odd);
        results[word + (PACK - 1) * WORDS] = median >> 16;
        results[word] = PACK == 2 ? median & 0xffff : median;
      }
      store_plane(c, &m, pair + is_odd, results);
    }
  }
}
