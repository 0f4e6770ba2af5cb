// The partition operator for two parts. A block takes a line.

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(u64, shared);
  const Offsets line = located(c, origin(c), 0, DIMS - 1, (Position)BLOCK);
  const Stretch stretch = take_stretch(c, line, shared);

  // The bits of a positive float sort as it does.
  u64 most = 0;
  u32 found = stretch.first;
  Sums sums = stretch.before;
  for (int point = stretch.begin; point < stretch.end; ++point) {
    sums = with_point(c, line, sums, point);
    const f64 lower = (f64)(i64)sums.weight;
    const f64 upper = (f64)(i64)(stretch.all.weight - sums.weight);
    const f64 gap =
        (f64)(i64)sums.moment / lower - (f64)(i64)(stretch.all.moment - sums.moment) / upper;
    const f64 variance = (f64)(f32)(lower * upper) * (gap * gap);
    if (variance > f64_of_bits(most)) most = bits_of_f64(variance), found = point;
  }

  shared[THREAD] = most;
  NO_UNROLL for (int gap = THREADS / 2; gap > 0; gap /= 2) {
    BARRIER();
    if (THREAD < gap) shared[THREAD] = MAX(shared[THREAD], shared[THREAD + gap]);
  }
  LOCAL u32* const lowest = (LOCAL u32*)(shared + THREADS);
  if (THREAD == 0) *lowest = ~0u;
  BARRIER();
  if (most == shared[0]) local_min(lowest, found);
  BARRIER();
  if (THREAD == 0) c->out[line.of[OUT]] = *lowest;
}
