// The scan pattern, along the last dimension. Up to `parts` blocks share a line; each first sums
// what lies before its part, which costs less than a second launch.

#define LOADS_IN_FLIGHT 16

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(u64, shared);
  Position block = (Position)BLOCK;
  const Position begin = take_digit(&block, NUMBER(parts)) * NUMBER(part_length);
  const Position end = MIN(begin + NUMBER(part_length), NUMBER(extent[DIMS - 1]));
  const Offsets line = located(c, origin(c), 0, DIMS - 1, block);

  u64 earlier = 0;
  NO_UNROLL for (Position first = THREAD; first < begin; first += THREADS * LOADS_IN_FLIGHT) {
    UNROLL for (int i = 0; i < LOADS_IN_FLIGHT; ++i) {
      const u64 value = sample(c, line, MIN(first + i * THREADS, begin));
      earlier += first + i * THREADS < begin ? value : 0;
    }
  }
  u64 carry, total;
  sum_before(shared, earlier, &carry);

  NO_UNROLL for (Position tile = begin; tile < end; tile += THREADS * RUN) {
    const Position first = tile + THREAD * RUN;
    u64 sums[RUN];
    UNROLL for (int i = 0; i < RUN; ++i) {
      sums[i] = (i > 0 ? sums[MAX(i - 1, 0)] : 0) + sample(c, line, MIN(first + i, end - 1));
    }
    const u64 before = carry + sum_before(shared, sums[RUN - 1], &total);
    UNROLL for (int i = 0; i < RUN; ++i) {
      if (first + i < end)
        c->out[moved(c, line, DIMS - 1, first + i).of[OUT]] = (Out)(before + sums[i]);
    }
    carry += total;
  }
}
