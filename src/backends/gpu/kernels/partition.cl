// The partition operator for three parts or more. A block takes a line, and teams of threads settle
// one end each. For each line, `running` and `scores` have two rows, and `befores` one for each
// run.

#define SMALLEST_TEAM 8
#define LARGEST_TEAM 64

INLINE f64 score(Sums before, Sums end) {
  const i64 weight = (i64)(end.weight - before.weight);
  const f64 moment = (f64)(i64)(end.moment - before.moment);
  return weight > 0 ? moment * moment / (f64)weight : 0;
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(u64, shared);
  LOCAL f64* const totals = (LOCAL f64*)(shared + THREADS + 1);
  LOCAL u32* const cuts = (LOCAL u32*)(totals + THREADS);
  const int length = (int)NUMBER(domain[DIMS - 1]);
  const int parts = (int)NUMBER(parts);
  const Offsets line = located(c, origin(c), 0, DIMS - 1, (Position)BLOCK);
  const Stretch stretch = take_stretch(c, line, shared);
  const int first = stretch.first, span = stretch.span;

  GLOBAL Sums* const sums = (GLOBAL Sums*)running + (Position)BLOCK * length;
  GLOBAL f64* const rows = scores + (Position)BLOCK * 2 * length;
  GLOBAL i32* const starts = befores + (Position)BLOCK * (parts - 1) * length;
  const Sums none = {0, 0};
  Sums so_far = stretch.before;
  for (int point = stretch.begin; point < stretch.end; ++point) {
    sums[point - first] = so_far = with_point(c, line, so_far, point);
    rows[point - first] = score(none, so_far);
  }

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
      const Sums at_end = sums[end];
      for (int cut = low + THREAD % team; cut <= high; cut += team) {
        const f64 total = best[cut] + score(sums[cut], at_end);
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
      c->out[moved(c, line, DIMS - 1, place).of[OUT]] = first + cut;
  }
}
