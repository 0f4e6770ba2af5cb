// Maxima over a small window of any shape, as a march with the shape built in.
//
// The window has SECTIONS distinct planes. For each staged plane, RECIPE gathers a pattern of cells
// in every row (TAKE), uses that pattern in the sections that have it (USE), and goes on to the
// next, from scratch if the flag `is_first` says so. Last it merges each section into the running
// maxima at its depths (MERGE). Places count from -RX, -RY and -RZ.

// A thread has WORDS words of outputs, so the keys in a word are that many rows apart.
#define WORDS (ROWS / PACK)
#define LEAD ((PACK - 1) * WORDS * PITCH)

// As `stage_plane`, but a key goes into each word that holds it.
INLINE void stage_words(const Context* c, March* m, int step, LOCAL Work* words) {
  const u64 outside = BORDER != 4 ? 0 : source_plane(c, m, step) < 0 ? ~(u64)0 : m->outside;
  UNROLL for (int k = 0; k < FETCHES; ++k) {
    const Key key = (Key)(outside >> k & 1 ? OUTSIDE : loaded(c, m->fetched[k]));
    UNROLL for (int part = 0; part < PACK; ++part) {
      ((LOCAL Key*)(words + THREAD + k * THREADS - part * WORDS * PITCH))[part] = key;
    }
  }
  fetch_plane(c, m, MIN(step + 1, step_count(m) - 1));
}

INLINE void take(Work* into, LOCAL const Work* cell, int is_first) {
  UNROLL for (int y = 0; y < WORDS + 2 * RY; ++y) {
    into[y] = is_first ? cell[y * PITCH] : higher(into[y], cell[y * PITCH]);
  }
}

INLINE void merge(Work* into, const Work* from, int is_first) {
  UNROLL for (int w = 0; w < WORDS; ++w) into[w] = is_first ? from[w] : higher(into[w], from[w]);
}

#define TAKE(x, is_first) take(rows, corner + x, is_first);
#define USE(section, y, is_first) merge(sections + section * WORDS, rows + y, is_first);
#define MERGE(section, depth) \
  merge(running + depth * WORDS, sections + section * WORDS, depth == 0);

// Each plane moves the running maxima one depth along. `corner` is where the window of the thread's
// first word begins.
INLINE void take_in(LOCAL const Work* corner, Work* running) {
  UNROLL for (int k = (2 * RZ + 1) * WORDS - 1; k >= 0; --k) {
    running[k] = k < WORDS ? 0 : running[MAX(k - WORDS, 0)];
  }
  Work rows[WORDS + 2 * RY], sections[SECTIONS * WORDS];
  RECIPE
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(Work, memory);
  LOCAL Work* const words = memory + LEAD;
  March m;
  start_march(c, &m);
  Work running[(2 * RZ + 1) * WORDS];
  UNROLL for (int k = 0; k < (2 * RZ + 1) * WORDS; ++k) running[k] = 0;

  fetch_plane(c, &m, 0);
  NO_UNROLL for (int step = 0; step < step_count(&m); ++step) {
    BARRIER();
    stage_words(c, &m, step, words);
    fetch_others(c, &m, step);
    BARRIER();
    take_in(words + ROW * PITCH + COLUMN, running);
    Work results[ROWS];
    UNROLL for (int row = 0; row < ROWS; ++row) {
      results[row] = key_in(running[2 * RZ * WORDS + row % WORDS], row / WORDS);
    }
    store_plane(c, &m, step, results);
  }
}
