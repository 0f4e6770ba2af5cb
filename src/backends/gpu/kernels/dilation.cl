// Maxima over a small window of any shape, as a march with the shape built in.
//
// The window has PATTERNS distinct rows: pattern p is the set bits of CELLS(p), from -RX on, and
// where EXTENDS(p) is set also the pattern before it. It has SECTIONS distinct planes: section s
// has pattern p in the rows that are the bits of ROWS_OF(s * PATTERNS + p), from -RY on, and lies
// at the depths that are the bits of DEPTHS(s), from -RZ on.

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

// `corner` is where the window of the thread's first word begins.
INLINE void take_sections(LOCAL const Work* corner, Work* sections) {
  Work rows[WORDS + 2 * RY];
  UNROLL for (int k = 0; k < SECTIONS * WORDS; ++k) sections[k] = 0;
  UNROLL for (int p = 0; p < PATTERNS; ++p) {
    const u32 cells = CELLS(p), extends = EXTENDS(p);
    UNROLL for (int y = 0; y < WORDS + 2 * RY; ++y) {
      if (!extends) rows[y] = 0;
      UNROLL for (int x = 0; x <= 2 * RX; ++x) {
        if (cells >> x & 1) rows[y] = larger(rows[y], corner[y * PITCH + x]);
      }
    }
    UNROLL for (int s = 0; s < SECTIONS; ++s) {
      const u32 used = ROWS_OF(s * PATTERNS + p);
      UNROLL for (int y = 0; y <= 2 * RY; ++y) {
        if ((used >> y & 1) == 0) continue;
        UNROLL for (int w = 0; w < WORDS; ++w) {
          sections[s * WORDS + w] = larger(sections[s * WORDS + w], rows[w + y]);
        }
      }
    }
  }
}

// Each plane moves the running maxima one depth along, and adds a section on the way.
INLINE void advance_maxima(const Work* sections, Work* running) {
  UNROLL for (int depth = 2 * RZ; depth >= 0; --depth) {
    UNROLL for (int w = 0; w < WORDS; ++w) {
      Work most = depth == 0 ? 0 : running[MAX(depth - 1, 0) * WORDS + w];
      UNROLL for (int s = 0; s < SECTIONS; ++s) {
        if ((u32)DEPTHS(s) >> depth & 1) most = larger(most, sections[s * WORDS + w]);
      }
      running[depth * WORDS + w] = most;
    }
  }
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
    Work sections[SECTIONS * WORDS], results[ROWS];
    take_sections(words + ROW * PITCH + COLUMN, sections);
    advance_maxima(sections, running);
    UNROLL for (int row = 0; row < ROWS; ++row) {
      results[row] = key_in(running[2 * RZ * WORDS + row % WORDS], row / WORDS);
    }
    store_plane(c, &m, step, results);
  }
}
