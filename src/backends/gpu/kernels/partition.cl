// The partition operator. A block takes a line, which lies along the last dimension. Teams of
// threads settle one end each. `scores` has two rows for each line, and `befores` one for each run.

#define SMALLEST_TEAM 8
#define LARGEST_TEAM 64

typedef struct {
  Work of[2];  // Weight and moment.
} Sums;

INLINE Sums sums_at(const Context* c, Offsets line, Position point) {
  const Offsets at = moved(c, line, DIMS - 1, point);
  Sums sums;
  load_hook(c, fetch_loads(c, at), at, sums.of);
  return sums;
}

INLINE f64 score(Sums before, Sums end) {
  const i64 weight = (i64)((u64)end.of[0] - (u64)before.of[0]);
  const f64 moment = (f64)(i64)((u64)end.of[1] - (u64)before.of[1]);
  return weight > 0 ? moment * moment / (f64)weight : 0;
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(f64, totals);
  LOCAL u32* const cuts = (LOCAL u32*)(totals + THREADS);
  LOCAL u32* const ends = cuts + THREADS;
  const int length = (int)NUMBER(domain[DIMS - 1]);
  const int parts = (int)NUMBER(parts);
  const Offsets whole = located(c, origin(c), 0, DIMS - 1, (Position)BLOCK);

  // The first point with weight, and the last.
  if (THREAD < 2) ends[THREAD] = length - 1;
  BARRIER();
  const Work all = sums_at(c, whole, length - 1).of[0];
  u32 least[2] = {(u32)length, (u32)length};
  for (int point = THREAD; point < length; point += THREADS) {
    const Work weight = sums_at(c, whole, point).of[0];
    if (weight != 0) least[0] = MIN(least[0], (u32)point);
    if (weight == all) least[1] = MIN(least[1], (u32)point);
  }
  UNROLL for (int k = 0; k < 2; ++k) local_min(ends + k, least[k]);
  BARRIER();
  const int first = ends[0];
  const int span = MAX((int)ends[1], first) + 1 - first;
  const Offsets line = moved(c, whole, DIMS - 1, first);

  GLOBAL f64* const rows = scores + (Position)BLOCK * 2 * length;
  GLOBAL i32* const starts = befores + (Position)BLOCK * (parts - 1) * length;
  const Sums none = {{0, 0}};
  for (int end = THREAD; end < span; end += THREADS) rows[end] = score(none, sums_at(c, line, end));

  // One loop goes through runs, gaps and batches of ends: nested barriers are slow to compile.
  int top = 1;
  while (2 * top < span) top *= 2;
  int run = 0, gap = top, done = 0;
  while (run < parts - 1) {
    GLOBAL const f64* const best = rows + run % 2 * length;
    GLOBAL f64* const next = rows + (1 - run % 2) * length;
    GLOBAL i32* const before = starts + (Position)run * length;
    const int is_last = run == parts - 2;
    const int count = is_last ? 1 : (span + gap - 1) / (2 * gap);
    int team = LARGEST_TEAM;
    while (team > SMALLEST_TEAM && team * count > THREADS) team /= 2;
    const int number = done + THREAD / team;
    const int end = is_last ? span - 1 : (2 * number + 1) * gap;
    GLOBAL_BARRIER();

    f64 most = -1;
    int found = 0;
    if (number < count) {
      const int low = is_last || number == 0 ? 0 : before[end - gap];
      const int high = !is_last && end + gap < span ? MIN(MAX(before[end + gap], low), end) : end;
      const Sums at_end = sums_at(c, line, end);
      for (int cut = low + THREAD % team; cut <= high; cut += team) {
        const f64 total = best[cut] + score(sums_at(c, line, cut), at_end);
        if (total > most) most = total, found = cut;
      }
    }
    totals[THREAD] = most;
    cuts[THREAD] = found;
    BARRIER();
    if (number < count && THREAD % team == 0) {
      for (int other = THREAD + 1; other < THREAD + team; ++other) {
        if (totals[other] > most || (totals[other] == most && (int)cuts[other] < found))
          most = totals[other], found = cuts[other];
      }
      next[end] = most;
      before[end] = found;
    }

    done += THREADS / team;
    if (done >= count) done = 0, gap = is_last ? 0 : gap / 2;
    if (gap == 0) {
      if (THREAD == 0) next[0] = best[0], before[0] = 0;
      ++run, gap = top;
    }
  }

  GLOBAL_BARRIER();
  if (THREAD > 0) return;
  int cut = span - 1;
  for (run = parts - 2; run >= 0; --run) {
    cut = starts[(Position)run * length + cut];
    const Position place = run - NUMBER(offset[DIMS - 1]);
    if (place >= 0 && place < NUMBER(extent[DIMS - 1]))
      c->out[moved(c, whole, DIMS - 1, place).of[OUT]] = first + cut;
  }
}
