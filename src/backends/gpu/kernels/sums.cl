// What a block needs to sum a line of int64 samples, which lies along the last dimension.

INLINE u64 sample(const Context* c, Offsets line, Position position) {
  const Offsets at = moved(c, line, DIMS - 1, position);
  Work result;
  load_hook(c, fetch_loads(c, at), at, &result);
  return (u64)result;
}

// The sum of the values of the threads before this one; `total` gets that of all.
INLINE u64 sum_before(LOCAL u64* shared, u64 value, u64* total) {
  u64 sum = value;
  NO_UNROLL for (int gap = 1; gap <= THREADS; gap *= 2) {
    shared[THREAD] = sum;
    BARRIER();
    if (THREAD >= gap) sum += shared[THREAD - gap];
    *total = shared[THREADS - 1];
    BARRIER();
  }
  return sum - value;
}
