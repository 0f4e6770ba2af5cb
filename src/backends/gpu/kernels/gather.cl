// The gather pattern. A thread takes its RUN samples a BATCH at a time. Where a batch is clear of
// the edges it has no branch, so that many loads are on their way at once; the caches serve what
// neighbours share.

// Does nothing unless all of the batch is in the interior.
INLINE int put_interior(const Context* c, Position base, Real3 index, Offsets at) {
  Place places[BATCH];
  int is_valid = 1;
  UNROLL for (int i = 0; i < BATCH; ++i) {
    places[i] = interior_place(c, position_of(c, index, at, i));
    // On a straight line the ends speak for the rest.
    if (PUSHES > 0 || i == 0 || i == BATCH - 1) is_valid &= places[i].is_valid;
  }
  if (!is_valid) return 0;
  Work values[BATCH];
  UNROLL for (int i = 0; i < BATCH; ++i) values[i] = value_at(c, c->source, base, places[i], 1);
  UNROLL for (int i = 0; i < BATCH; ++i) put(c, at, i, values[i]);
  return 1;
}

KERNEL {
  BEGIN(c);
  const Point point = first_point(c);
  if (!is_in_output(c, point)) return;
  const Position base = base_of(c, point);
  Offsets at = output_offsets(c, point);
  Real3 index = index_of(c, point);
  NO_UNROLL for (int left = MIN(NUMBER(extent[RUN_DIM]) - point.along[RUN_DIM], RUN); left > 0;
                 left -= BATCH) {
    if (!(HAS_INTERIOR && left >= BATCH && put_interior(c, base, index, at))) {
      NO_UNROLL for (int i = 0; i < MIN(left, BATCH); ++i) {
        const Place place = any_place(c, position_of(c, index, at, i));
        put(c, at, i, place.is_valid ? value_at(c, c->source, base, place, 0) : OUTSIDE);
      }
    }
    at = moved(c, at, RUN_DIM, BATCH);
    index.along[3 - RUN_DIM] += BATCH;
  }
}
