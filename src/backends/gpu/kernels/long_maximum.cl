// The line pattern for one running maximum of any length, after van Herk, and Gil and Werman: a
// window is the end of one segment of RUN cells, some whole segments and the start of another.
//
// All windows of a piece share their middle. Once that spans whole pieces, `skipped` of them are
// left out of the tile, and their maxima come from `table`, which a launch with SUMMARISE set has
// filled.

#define SUMMARY_PITCH (3 * SEGMENTS + 1)

INLINE void summarise_segments(LOCAL const Work* cells, int count, LOCAL Work* summaries) {
  NO_UNROLL for (int segment = SEGMENT; segment < count; segment += SEGMENTS) {
    Work most = 0;
    UNROLL for (int i = 0; i < RUN; ++i) most = MAX(most, cells[segment * RUN + i]);
    summaries[segment] = most;
  }
}

// `cells` and `summaries` begin at the thread's own segment; `most` is in every window.
INLINE void take_maxima(LOCAL const Work* cells, LOCAL const Work* summaries, int width, Work most,
                        Work* results) {
  if (width < RUN) {
    UNROLL for (int i = 0; i < RUN; ++i) results[i] = 0;
    NO_UNROLL for (int k = 0; k < width; ++k) {
      UNROLL for (int i = 0; i < RUN; ++i) results[i] = MAX(results[i], cells[i + k]);
    }
    return;
  }
  for (int segment = 1; segment < width / RUN; ++segment) most = MAX(most, summaries[segment]);
  for (int cell = width / RUN * RUN; cell < width; ++cell) most = MAX(most, cells[cell]);
  Work left = most;
  UNROLL for (int i = RUN - 1; i >= 0; --i) results[i] = left = MAX(left, cells[i]);
  UNROLL for (int i = 1; i < RUN; ++i) {
    most = MAX(most, cells[width - 1 + i]);
    results[i] = MAX(results[i], most);
  }
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(Work, tile);
  LOCAL const Work* const cells = tile + LANE * PITCH;
  LOCAL Work* const summaries = tile + LANES * PITCH + LANE * SUMMARY_PITCH;
  Lane lanes[MOVED_LANES];
  find_lanes(c, lanes);
  const Position before = NUMBER(before), skipped = NUMBER(skipped);
  const int width = SUMMARISE ? 1 : (int)(NUMBER(taps) - skipped * LENGTH);

  load_cells(c, lanes, -before, LENGTH, tile);
  load_cells(c, lanes, (skipped + 1) * LENGTH - before, width - 1, tile + LENGTH);
  BARRIER();
  summarise_segments(cells, (LENGTH + width - 1) / RUN, summaries);
  BARRIER();

  Work most = 0;
  if (SUMMARISE) {
    const Lane own = find_lane(c, LANE);
    UNROLL for (int segment = 0; segment < SEGMENTS; ++segment) most =
        MAX(most, summaries[segment]);
    if (SEGMENT == 0 && own.exists) table[own.piece * NUMBER(lines) + own.line] = most;
    return;
  }
  if (skipped > 0) {
    const Lane own = find_lane(c, LANE);
    for (Position k = 1; k <= skipped; ++k)
      most = MAX(most, table[(own.piece + k) * NUMBER(lines) + own.line]);
  }
  Work results[RUN];
  take_maxima(cells + SEGMENT * RUN, summaries + SEGMENT, width, most, results);
  store_results(c, lanes, results, tile);
}
