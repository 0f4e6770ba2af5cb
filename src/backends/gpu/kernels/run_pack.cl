// Connected components, first: loads each word's bits, and numbers its runs.

typedef struct {
  Bits members, marks, repeats;
  Work last_key;
} Packed;

INLINE Work key_at(const Context* c, Offsets at) {
  Work value;
  evaluate_at(c, at, &value);
  return value >> HAS_MARKS;
}

INLINE void add_sample(Packed* packed, int bit, Work value) {
  const Work key = value >> HAS_MARKS;
  packed->members |= (Bits)(key != 0) << bit;
  packed->marks |= (Bits)(value & 1) << bit;
  packed->repeats |= (Bits)(key == packed->last_key) << bit;
  packed->last_key = key;
}

INLINE void pack(const Context* c, Offsets start, int count, Packed* packed) {
  NO_UNROLL for (int first = 0; first < count; first += RUN * BATCH) {
    if (first + RUN * BATCH > count) {
      NO_UNROLL for (int bit = first; bit < count; ++bit) {
        Work value;
        evaluate_at(c, moved(c, start, 4, bit), &value);
        add_sample(packed, bit, value);
      }
      return;
    }
    Run runs[BATCH];
    UNROLL for (int b = 0; b < BATCH; ++b) {
      Run* const run = runs + b;
      const Offsets at = run->at = moved(c, start, 4, first + b * RUN);
      EACH_LOAD(FETCH_RUN)
    }
    UNROLL for (int i = 0; i < RUN * BATCH; ++i) {
      Work value;
      evaluate_in_run(c, runs + i / RUN, i % RUN, &value);
      add_sample(packed, first + i, value);
    }
  }
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(u32, cells);
  const Word word = own_word(c);
  const Point inner = point_in_frame(c, word);
  const Point point = point_in_domain(c, word, inner);
  Offsets start = origin(c);
  UNROLL for (int dim = 0; dim < 5; ++dim) start = moved(c, start, dim, point.along[dim]);

  Packed packed = {0, 0, 0, 0};
  Bits begins = 0;
  if (word.exists) {
    if (inner.along[4] > 0 && THREAD > 0) packed.last_key = key_at(c, moved(c, start, 4, -1));
    const Bits before = packed.last_key != 0;
    pack(c, start, (int)MIN(NUMBER(frame_x) - inner.along[4], 32), &packed);
    const Bits continues = HAS_KEYS ? packed.repeats : packed.members << 1 | before;
    begins = packed.members & ~(HAS_RUNS ? continues : 0);
  }
  const u32 earlier = sum_before(cells, count_of(begins));
  if (THREAD == THREADS - 1) c->counts[BLOCK] = earlier + count_of(begins);
  if (!word.exists) return;

  u32 node = FIRST_NODE + earlier;
  c->members[word.index] = packed.members;
  c->starts[word.index] = begins;
  c->firsts[word.index] = node;
  if (HAS_MARKS) c->marks[word.index] = packed.marks & packed.members;
  NO_UNROLL for (; HAS_KEYS && begins != 0; begins &= begins - 1) c->keys[node++] =
      key_at(c, moved(c, start, 4, count_of(up_to_lowest(begins)) - 1));
}
