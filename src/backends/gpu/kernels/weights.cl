// A line of weights for the partition operator. Each thread takes a stretch of the points from the
// first that has weight to the last.

typedef struct {
  u64 weight, moment;
} Sums;

typedef struct {
  int first, span;
  int begin, end;  // The thread's points.
  Sums before, all;
} Stretch;

INLINE Sums with_point(const Context* c, Offsets line, Sums sums, int point) {
  const u64 weight = sample(c, line, point);
  sums.weight += weight;
  sums.moment += weight * point;
  return sums;
}

// `shared` has a cell for each thread and one more.
INLINE Stretch take_stretch(const Context* c, Offsets line, LOCAL u64* shared) {
  const int length = (int)NUMBER(domain[DIMS - 1]);
  // How many points without weight lie at each end.
  LOCAL u32* const margins = (LOCAL u32*)(shared + THREADS);
  if (THREAD < 2) margins[THREAD] = length - 1;
  BARRIER();
  u32 least[2] = {(u32)length, (u32)length};
  NO_UNROLL for (int start = THREAD; start < length; start += 8 * THREADS) {
    UNROLL for (int i = 0; i < 8; ++i) {
      const u32 point = MIN(start + i * THREADS, length - 1);
      const u32 unless_weighty = sample(c, line, point) == 0 ? ~0u : 0;
      least[0] = MIN(least[0], point | unless_weighty);
      least[1] = MIN(least[1], (length - 1 - point) | unless_weighty);
    }
  }
  UNROLL for (int k = 0; k < 2; ++k) local_min(margins + k, least[k]);
  BARRIER();

  Stretch stretch;
  const int last = length - 1 - margins[1];
  stretch.first = MIN((int)margins[0], last);
  stretch.span = last + 1 - stretch.first;
  const int each = (stretch.span + THREADS - 1) / THREADS;
  stretch.begin = stretch.first + THREAD * each;
  stretch.end = MIN(stretch.begin + each, last + 1);
  Sums own = {0, 0};
  for (int point = stretch.begin; point < stretch.end; ++point)
    own = with_point(c, line, own, point);
  stretch.before.weight = sum_before(shared, own.weight, &stretch.all.weight);
  stretch.before.moment = sum_before(shared, own.moment, &stretch.all.moment);
  return stretch;
}
