// Drainage, third: gives each place the neighbour that it drains to as its parent. The first FACES
// ways are the faces.

// Any number of faces divides it.
#define PERIOD 840

// Of the faces that have a bit in `ties`, the one whose turn it is.
INLINE u32 take_turn(const Context* c, u32 place, u32 ties) {
  const Digits digits = digits_of(c, place - MARGIN);
  u32 turn = 0;
  UNROLL for (int k = 0; k < FACES; ++k) {
    int along = PERIOD;
    UNROLL for (int dim = 0; dim < DIMS; ++dim) {
      along += STEP(k, dim) * (int)((u32)digits.along[dim] % PERIOD);
    }
    if (ties >> k & 1) turn += along;
  }
  turn %= count_of(ties);
  u32 parent = 0;
  UNROLL for (int k = 0; k < FACES; ++k) {
    if ((ties >> k & 1) != 0 && turn-- == 0) parent = neighbour(c, place, k);
  }
  return parent;
}

INLINE u32 parent_of(const Context* c, u32 place, u32 steps) {
  if (steps == MARKER) return MARKED;
  if (steps == BARRED || steps == UNREACHED) return ROOT;
  // A neighbour's rank is its level for an exit, and else 0 if it is nearer to one.
  const Level own = c->levels[place];
  Level lowest = ~(Level)0;
  u32 parent = 0;
  u32 ties = 0;
  UNROLL for (int k = 0; k < WAYS; ++k) {
    const u32 other = neighbour(c, place, k);
    Level rank = c->levels[other];
    // Adopted places are barred, and lead nowhere.
    if (steps != EXIT) rank = (rank == own) & (c->steps[other] - 1 < steps - 1) ? 0 : ~(Level)0;
    ties = (rank < lowest ? 0 : ties) | (k < FACES && rank <= lowest ? 1u << k % 32 : 0);
    parent = rank < lowest ? other : parent;
    lowest = MIN(lowest, rank);
  }
  return count_of(ties) > 1 ? take_turn(c, place, ties) : parent;
}

KERNEL {
  BEGIN(c);
  u32 own[BATCH];
  UNROLL for (int b = 0; b < BATCH; ++b) own[b] = c->steps[OWN_PLACE(b)];
  UNROLL for (int b = 0; b < BATCH; ++b) {
    if (own[b] == BARRED && NUMBER(has_adopted)) continue;
    c->parents[OWN_PLACE(b)] = parent_of(c, OWN_PLACE(b), own[b]);
  }
}
