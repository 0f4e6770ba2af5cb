// Drainage, last. STAGE 0 follows the parents for HOPS at most, makes the end the parent and paints
// its marker. While a path is longer it comes again, and each time paths are HOPS times shorter.
//
// The other stages spare a plateau its steps if all that drains it has one label. What is left of
// each plateau has a number. In 1 its front names the end that it drains to, or that it is DIVIDED;
// in 2 its unreached places adopt that end.

#define HOPS 32
#define DIVIDED 0xffffffffu
// The lengths of the output.
#define SHOWN(dim)               \
  ((dim) == 0   ? NUMBER(shown0) \
   : (dim) == 1 ? NUMBER(shown1) \
   : (dim) == 2 ? NUMBER(shown2) \
                : NUMBER(shown3))

INLINE Out marker_at(const Context* c, u32 place) {
  const Offsets at = offsets_of(c, digits_of(c, place - MARGIN));
  Work values[2];
  load_hook(c, fetch_loads(c, at), at, values);
  return (Out)values[1];
}

#if STAGE == 0
KERNEL {
  BEGIN(c);
  u32 ends[BATCH];
  u32 ups[BATCH];
  UNROLL for (int b = 0; b < BATCH; ++b) {
    ends[b] = OWN_PLACE(b);
    ups[b] = cell_read(c->parents + ends[b]);
  }
  u32 all = 0;
  NO_UNROLL for (int hop = 0; hop < HOPS && all < ROOT; ++hop) {
    UNROLL for (int b = 0; b < BATCH; ++b) {
      if (ups[b] < ROOT) ups[b] = cell_read(c->parents + (ends[b] = ups[b]));
    }
    all = ROOT;
    UNROLL for (int b = 0; b < BATCH; ++b) all &= ups[b];
  }
  if (all < ROOT) cell_write(&UNFINISHED, (u32)c->a->stamp);

  Digits digits = digits_of(c, FIRST_NUMBER);
  const Digits stride = digits_of(c, THREADS);
  Out labels[BATCH];
  UNROLL for (int b = 0; b < BATCH; ++b) labels[b] = ups[b] == MARKED ? marker_at(c, ends[b]) : 0;
  UNROLL for (int b = 0; b < BATCH; ++b) {
    if (ends[b] != OWN_PLACE(b)) cell_write(c->parents + OWN_PLACE(b), ends[b]);
    Digits shown;
    int is_shown = 1;
    UNROLL for (int dim = 0; dim < DIMS; ++dim) {
      shown.along[dim] = digits.along[dim] - NUMBER(offset[dim]);
      is_shown &= WRAPPING(shown.along[dim]) < WRAPPING(SHOWN(dim));
    }
    if (is_shown) c->out[offsets_of(c, shown).of[OUT]] = labels[b];
    add_digits(c, &digits, stride);
  }
}
#elif STAGE == 1
KERNEL {
  BEGIN(c);
  const u32 entry = (u32)BLOCK * THREADS + THREAD;
  if (entry >= FRONT_SIZE(DEPTH)) return;
  const u32 place = c->queue[FRONT_START(DEPTH) + entry];
  const u32 end = c->parents[place];
  GLOBAL u32* const owner = c->owners + c->numbers[place - MARGIN];
  u32 other = cell_read(owner);
  if (other == 0) other = cell_swap_if(owner, 0, end);
  if (other == 0 || other == end || other == DIVIDED) return;
  const int are_marked = c->parents[end] == MARKED && c->parents[other] == MARKED;
  if (!are_marked || marker_at(c, end) != marker_at(c, other)) cell_max(owner, DIVIDED);
}
#else
KERNEL {
  BEGIN(c);
  UNROLL for (int b = 0; b < BATCH; ++b) {
    const u32 place = OWN_PLACE(b);
    if (c->steps[place] != UNREACHED) continue;
    const u32 end = c->owners[c->numbers[place - MARGIN]];
    if (end == 0 || end == DIVIDED) continue;
    c->parents[place] = end;
    c->steps[place] = BARRED;
  }
}
#endif
