// The gap operator, along the last dimension. Each row gets a tree of words in `bits`. Level 0 has
// a bit for each sample: whether its key is not zero, or with TO_OTHER whether it differs from the
// one before. Each further level has a bit for each word of the last that is not zero.
//
// A launch fills one level, a word to a thread. Then with PAINTS a thread has PIECE outputs.

#define LINE (DIMS - 1)
#define TO_OTHER (ANSWER == 1)
#define GIVES_KEY (ANSWER == 2)

#ifdef __CUDA_ARCH__
#define highest_bit(word) (31 - __clz(word))
#else
#define highest_bit(word) (31 - (int)clz(word))
#endif
#define lowest_bit(word) highest_bit((word) & (0u - (word)))

INLINE Work key_at(const Context* c, Offsets row, Position x) {
  Work key;
  evaluate_at(c, moved(c, row, LINE, x), &key);
  return key;
}

INLINE Position words_at(const Context* c, int level) {
  return ((NUMBER(domain[LINE]) - 1) >> 5 >> 5 * level) + 1;
}

#if !PAINTS

INLINE u32 pack(const Context* c, Offsets row, Position first) {
  const int count = (int)MIN(NUMBER(domain[LINE]) - first, 32);
  Work before = TO_OTHER ? key_at(c, row, MAX(first - 1, 0)) : 0;
  u32 word = 0;
  int bit = 0;
  NO_UNROLL for (; bit + RUN * BATCH <= count; bit += RUN * BATCH) {
    Run runs[BATCH];
    UNROLL for (int b = 0; b < BATCH; ++b) {
      Run* const run = runs + b;
      const Offsets at = run->at = moved(c, row, LINE, first + bit + b * RUN);
      EACH_LOAD(FETCH_RUN)
    }
    u32 part = 0;
    UNROLL for (int i = 0; i < RUN * BATCH; ++i) {
      Work key;
      evaluate_in_run(c, runs + i / RUN, i % RUN, &key);
      part |= (u32)(key != before) << i;
      if (TO_OTHER) before = key;
    }
    word |= part << bit;
  }
  NO_UNROLL for (; bit < count; ++bit) {
    const Work key = key_at(c, row, first + bit);
    word |= (u32)(key != before) << bit;
    if (TO_OTHER) before = key;
  }
  return word;
}

KERNEL {
  BEGIN(c);
  const int level = (int)NUMBER(level);
  Position row = (Position)BLOCK * THREADS + THREAD;
  const Position place = take_digit(&row, words_at(c, level));
  if (row >= NUMBER(rows)) return;
  GLOBAL u32* const words = c->bits + row * NUMBER(pitch) + NUMBER(level_start);
  u32 word = 0;
  if (level == 0) {
    word = pack(c, located(c, origin(c), 0, LINE, row), place * 32);
  } else {
    // How far before this level the words begin that this one stands for.
    const Position back = words_at(c, level - 1) - place * 32;
    for (int bit = 0; bit < MIN(back, 32); ++bit) word |= (u32)(words[bit - back] != 0) << bit;
  }
  words[place] = word;
}

#else

// The nearest set bit past `x` in `direction`, or -1.
INLINE Position next_bit(const Context* c, GLOBAL const u32* words, Position x, int direction) {
  int level = 0;
  u32 word;
  for (;; x >>= 5) {
    word = words[x >> 5] & (direction < 0 ? (1u << (x & 31)) - 1 : ~1u << (x & 31));
    if (word != 0) break;
    if (words_at(c, level) == 1) return -1;
    words += words_at(c, level++);
  }
  for (x >>= 5;; word = words[x]) {
    x = x * 32 + (direction < 0 ? highest_bit(word) : lowest_bit(word));
    if (level == 0) return x;
    words -= words_at(c, --level);
  }
}

KERNEL {
  BEGIN(c);
  Position row = (Position)BLOCK * THREADS + THREAD;
  const Position first = (take_digit(&row, NUMBER(pieces)) + NUMBER(offset[LINE]) / PIECE) * PIECE;
  if (row >= NUMBER(rows)) return;
  GLOBAL const u32* const words = c->bits + row * NUMBER(pitch);
  const Offsets start = located(c, origin(c), 0, LINE, row);
  const u32 own = words[first >> 5] >> (first & 31);
  const Position far = NUMBER(reach) + 1;

  // Steps to either side. With TO_OTHER, a bit stands between two samples.
  Position after[PIECE];
  const Position next = next_bit(c, words, first + (PIECE - 1), 1);
  Position steps = next < 0 ? far : next - (first + PIECE);
  UNROLL for (int i = PIECE - 1; i >= 0; --i) {
    const Position beyond = steps + 1;
    steps = own >> i & 1 ? 0 : beyond;
    after[i] = TO_OTHER ? beyond : steps;
  }
  union {
    Out samples[PIECE];
    uint4 wide[PIECE * sizeof(Out) / 16];
  } results;
  const Position previous = next_bit(c, words, first, -1);
  steps = previous < 0 ? far : first - 1 - previous + TO_OTHER;
  UNROLL for (int i = 0; i < PIECE; ++i) {
    steps = own >> i & 1 ? TO_OTHER : steps + 1;
    const Position least = MIN(MIN(steps, after[i]), far);
    const Position winner = first + i + (steps <= after[i] ? -steps : after[i]);
    results.samples[i] = !GIVES_KEY ? (Out)least : least < far ? (Out)key_at(c, start, winner) : 0;
  }

  const Position x = first - NUMBER(offset[LINE]);
  UNROLL for (int i = 0; i < PIECE * (int)sizeof(Out) / 16; ++i) {
    if (IS_WIDE) ((GLOBAL uint4*)(c->out + moved(c, start, LINE, x).of[OUT]))[i] = results.wide[i];
  }
  UNROLL for (int i = 0; i < PIECE; ++i) {
    if (!IS_WIDE && x + i >= 0 && x + i < NUMBER(extent[LINE]))
      c->out[moved(c, start, LINE, x + i).of[OUT]] = results.samples[i];
  }
}

#endif
