// Drainage, second: counts the steps. STAGE 0 finds the exits and 1 the shores; 2 goes from the
// front with DEPTH steps to the next, and comes again until that is empty.

// A block gathers what it finds, after a count and a place in the queue, to add it all at once.
#define ROOM (LOCAL_BYTES / 4 - 2)

INLINE u32 reserve(const Context* c, u32 count) {
  return FRONT_START(DEPTH) + FRONT_SIZE(DEPTH) + cell_add(&FRONT_SIZE(DEPTH + 1), count);
}

INLINE void push(const Context* c, LOCAL u32* found, u32 place) {
  const u32 k = local_increment(found);
  if (k < ROOM) {
    found[2 + k] = place;
  } else {
    c->queue[reserve(c, 1)] = place;
  }
}

INLINE void find_exits(const Context* c) {
  u32 steps[BATCH];
  UNROLL for (int b = 0; b < BATCH; ++b) steps[b] = c->steps[OWN_PLACE(b)];
  UNROLL for (int b = 0; b < BATCH; ++b) {
    if (steps[b] != UNREACHED) continue;
    const u32 place = OWN_PLACE(b);
    const Level own = c->levels[place];
    int has_lower = 0;
    UNROLL for (int k = 0; k < WAYS; ++k) has_lower |= c->levels[neighbour(c, place, k)] < own;
    if (has_lower) c->steps[place] = EXIT;
  }
}

INLINE void find_shores(const Context* c, LOCAL u32* found) {
  u32 steps[BATCH];
  UNROLL for (int b = 0; b < BATCH; ++b) steps[b] = cell_read(c->steps + OWN_PLACE(b));
  UNROLL for (int b = 0; b < BATCH; ++b) {
    if (steps[b] != UNREACHED) continue;
    const u32 place = OWN_PLACE(b);
    const Level own = c->levels[place];
    int is_near = 0;
    UNROLL for (int k = 0; k < WAYS; ++k) {
      const u32 other = neighbour(c, place, k);
      is_near |= (c->levels[other] == own) & (cell_read(c->steps + other) <= EXIT);
    }
    if (!is_near) continue;
    cell_write(c->steps + place, SHORE);
    push(c, found, place);
  }
}

// Each block takes one piece of the front, since neighbours in the queue tend to be close.
INLINE void spread(const Context* c, LOCAL u32* found) {
  const u32 size = FRONT_SIZE(DEPTH);
  const u32 piece = (size / ((u32)c->a->blocks * THREADS) + 1) * THREADS;
  const u32 end = MIN(((u32)BLOCK + 1) * piece, size);
  NO_UNROLL for (u32 entry = (u32)BLOCK * piece + THREAD; entry < end; entry += THREADS) {
    const u32 place = c->queue[FRONT_START(DEPTH) + entry];
    u32 steps[WAYS + 1];
    UNROLL for (int k = 0; k < WAYS; ++k) steps[k] = cell_read(c->steps + neighbour(c, place, k));
    UNROLL for (int k = 0; k < WAYS; ++k) {
      if (steps[k] == UNREACHED) steps[k] = cell_min(c->steps + neighbour(c, place, k), DEPTH + 1);
    }
    UNROLL for (int k = 0; k < WAYS; ++k) {
      if (steps[k] == UNREACHED) push(c, found, neighbour(c, place, k));
    }
  }
}

KERNEL {
  BEGIN(c);
#if STAGE == 0
  find_exits(c);
#else
  LOCAL_MEMORY(u32, found);
  if (THREAD == 0) found[0] = 0;
  BARRIER();
  if (STAGE == 1) find_shores(c, found);
  if (STAGE == 2) spread(c, found);
  BARRIER();
  const u32 count = MIN(found[0], ROOM);
  if (THREAD == 0 && count > 0) found[1] = reserve(c, count);
  BARRIER();
  for (u32 k = THREAD; k < count; k += THREADS) c->queue[found[1] + k] = found[2 + k];
  if (BLOCK > 0 || THREAD > 0) return;
  FRONT_START(DEPTH + 1) = FRONT_START(DEPTH) + FRONT_SIZE(DEPTH);
  FRONT_SIZE(DEPTH + 2) = 0;
#endif
}
