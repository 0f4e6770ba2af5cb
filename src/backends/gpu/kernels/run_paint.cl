// Connected components, last: a block finds the answer of each of its runs, and then writes its
// samples, RUN at a time. ANSWER is numbered as `Components::Answer`.

INLINE u32 answer_of(const Context* c, Word word, u32 node) {
  const u32 parent = c->parents[node];
  const u32 root = MIN(parent, node);
  const u32 held = (parent < ROOT ? c->parents[root] : parent) - ROOT;
  if (ANSWER == 0) return c->sums[root / (u32)c->a->capacity] + held + 1;
  if (ANSWER == 3) return held >= (u32)PARAMETER(0);
  if (ANSWER == 4) return root == ~c->tallies[2 + 2 * word.frame];
  return (held > 0) == (ANSWER == 1);
}

// The samples of a word that are in the output, and where its first would be.
INLINE Bits shown_bits(const Context* c, Word word, Position* place) {
  Point point = point_in_domain(c, word, point_in_frame(c, word));
  Offsets at = origin(c);
  int is_shown = word.exists;
  UNROLL for (int dim = 0; dim < 5; ++dim) {
    point.along[dim] -= NUMBER(offset[dim]);
    at = moved(c, at, dim, point.along[dim]);
    if (dim < 4) is_shown &= WRAPPING(point.along[dim]) < WRAPPING(NUMBER(extent[dim]));
  }
  *place = at.of[OUT];
  const Position first = MAX(-point.along[4], 0);
  const Position end = MIN(NUMBER(extent[4]) - point.along[4], MIN(NUMBER(frame_x), 32));
  return is_shown && first < end ? ~0u >> (32 - (end - first)) << first : 0;
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(uint4, words);
  LOCAL Position* const places = (LOCAL Position*)(words + THREADS);
  LOCAL u32* const answers = (LOCAL u32*)(places + THREADS);
  const Word word = own_word(c);
  uint4 own = {0, 0, 0, 0};
  if (word.exists) {
    own.x = c->members[word.index];
    own.y = c->starts[word.index];
    own.z = c->firsts[word.index] - FIRST_NODE - 1;
  }
  Position place;
  own.w = shown_bits(c, word, &place);
  words[THREAD] = own;
  places[THREAD] = place;
  for (u32 k = THREAD; k < c->counts[BLOCK]; k += THREADS)
    answers[k] = answer_of(c, word, FIRST_NODE + k);
  BARRIER();

  const int bit = THREAD % (32 / RUN) * RUN;
  for (int k = THREAD / (32 / RUN); k < THREADS; k += THREADS / (32 / RUN)) {
    const uint4 bits = words[k];
    if ((bits.w >> bit & 1) == 0) continue;
    union {
      Out samples[RUN];
      uint4 all;
    } run;
    u32 node = bits.z + count_of(bits.y & ((1u << bit) - 1));
    UNROLL for (int i = 0; i < RUN; ++i) {
      node += bits.y >> bit >> i & 1;
      run.samples[i] = (Out)(bits.x >> bit >> i & 1 ? answers[node] : OUTSIDE_ANSWER);
    }
    GLOBAL Out* const to = c->out + (places[k] + bit * NUMBER(stride[4][OUT]));
    if (RUN == 1) *to = run.samples[0];
    if (RUN > 1) *(GLOBAL uint4*)to = run.all;
  }
}
