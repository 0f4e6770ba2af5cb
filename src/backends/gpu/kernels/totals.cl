// What the projection kernels share. Dimension 0 runs through a block; the others are the output's.
// If the pass CONTINUES, its last input holds the totals to begin with.

INLINE Work combine(Work total, Work value) {
  if (!SUMS) return MAX(total, value);
  return WRAPS ? (Work)((u64)total + (u64)value) : total + value;
}

#define TAKE_TOTAL(k, T) \
  if (CONTINUES && k == OUT - 1) total = (Work)c->in##k[at.of[k]];
INLINE Work first_total(const Context* c, Offsets at) {
  Work total = 0;
  EACH_STORE(TAKE_TOTAL)
  return total;
}

INLINE void store_total(const Context* c, Offsets at, Work total) {
  c->out[at.of[OUT]] = store_hook(c, fetch_stores(c, at), &total);
}
