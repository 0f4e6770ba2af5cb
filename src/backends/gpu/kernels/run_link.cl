// Connected components, second: unites the runs that touch. With IS_LOCAL it does so within each
// region, and sets the parents; then it is run again for the contacts between regions.
//
// An offset has two bits for each of t, z, y and x, the lowest for x, and is stored plus one.
// DETOURS(k) has a bit for each subset of the axes, in the same order.

#define STEP(code, dim) (((code) >> 2 * (4 - (dim)) & 3) - 1)

INLINE Position words_to(const Context* c, int code) {
  return ((STEP(code, 1) * NUMBER(frame_z) + STEP(code, 2)) * NUMBER(frame_y) + STEP(code, 3)) *
         NUMBER(row_words);
}

// The bits that lie `step` along x from those of word `index`, which begins at `x`.
INLINE Bits shifted(const Context* c, GLOBAL const Bits* bits, Position index, Position x,
                    int step) {
  if (step == 0) return bits[index];
  if (step < 0) return bits[index] << 1 | (x > 0 ? bits[index - 1] >> 31 : 0);
  return bits[index] >> 1 | (x + 32 < NUMBER(frame_x) ? bits[index + 1] << 31 : 0);
}

INLINE void join(const Context* c, Cells cells, u32 a, u32 b) {
  if (HAS_KEYS && c->keys[a] != c->keys[b]) return;
  const u32 base = IS_LOCAL ? FIRST_NODE : 0;
  unite(cells, a - base, b - base);
}

INLINE Bits contacts_of(const Context* c, Position index, Point point, int k) {
  const int code = LINK(k);
  const Position x = point.along[4];
  const Position other = index + words_to(c, code);
  const Bits both = c->members[index] & shifted(c, c->members, other, x, STEP(code, 4));
  Bits contacts = both & (c->starts[index] | shifted(c, c->starts, other, x, STEP(code, 4)));
  if (HAS_SQUARE(k) && point.along[3] > 0) {
    const Position row = NUMBER(row_words);
    contacts = uncovered_ends(both, contacts, c->members[index - row] & c->members[other - row]);
  }
  NO_UNROLL for (u32 parts = DETOURS(k); parts != 0 && contacts != 0; parts &= parts - 1) {
    const int axes = count_of(up_to_lowest(parts)) - 1;
    const int kept = 3 * ((axes & 1) | (axes & 2) << 1 | (axes & 4) << 2 | (axes & 8) << 3);
    const int part = (code & kept) | (0x55 & ~kept);
    contacts &= ~shifted(c, c->members, index + words_to(c, part), x, STEP(part, 4));
  }
  return contacts;
}

INLINE void link_word(const Context* c, Cells cells, Word word) {
  if (!word.exists || c->members[word.index] == 0) return;
  const Point point = point_in_frame(c, word);
  const Bits begins = c->starts[word.index];
  const u32 before = c->firsts[word.index] - 1;
  if (!IS_LOCAL && HAS_RUNS && THREAD == 0 && point.along[4] > 0 &&
      (begins & c->members[word.index - 1] >> 31) != 0) {
    join(c, cells, before + 1, c->firsts[word.index - 1] + count_of(c->starts[word.index - 1]) - 1);
  }
  NO_UNROLL for (int k = 0; k < LINKS; ++k) {
    const int code = LINK(k);
    const int step = STEP(code, 4);
    const Position thread = THREAD + words_to(c, code);
    int is_due = IS_LOCAL ? thread + MAX(step, 0) >= 0 : thread + MIN(step, 0) < 0;
    UNROLL for (int dim = 1; dim < 4; ++dim) is_due &=
        WRAPPING(point.along[dim] + STEP(code, dim)) < WRAPPING(frame_length(c, dim));
    if (!is_due) continue;
    NO_UNROLL for (Bits contacts = contacts_of(c, word.index, point, k); contacts != 0;
                   contacts &= contacts - 1) {
      const int bit = count_of(up_to_lowest(contacts)) - 1 + step;
      const Position other = word.index + words_to(c, code) + (bit >> 5);
      if ((thread + (bit >> 5) >= 0) != IS_LOCAL) continue;
      join(c, cells, before + count_of(begins & up_to_lowest(contacts)),
           c->firsts[other] - 1 + count_of(c->starts[other] << (~bit & 31)));
    }
  }
}

KERNEL {
  BEGIN(c);
#if IS_LOCAL
  LOCAL_MEMORY(u32, cells);
  const u32 count = c->counts[BLOCK];
  for (u32 node = THREAD; node < count; node += THREADS) cells[node] = ROOT;
  BARRIER();
  link_word(c, cells, own_word(c));
  BARRIER();
  for (u32 node = THREAD; node < count; node += THREADS) {
    const u32 root = flatten(cells, node);
    c->parents[FIRST_NODE + node] = root == node ? ROOT : FIRST_NODE + root;
  }
#else
  link_word(c, c->parents, own_word(c));
#endif
}
