// Thinning, first: a thread loads a word. Eight neighbours along y write one stretch of memory.

typedef struct {
  Bits members, meeting;
} Packed;

INLINE void add_sample(Packed* packed, int bit, Work value) {
  packed->members |= (Bits)(HAS_STRANGERS ? value >> 13 & 1 : value != 0) << bit;
  packed->meeting |= (Bits)((value & ~(1u << 13)) != 0) << bit;
}

KERNEL {
  BEGIN(c);
  Position rest = (Position)BLOCK * (THREADS / 8) + THREAD / 8;
  const Position column = take_digit(&rest, NUMBER(columns));
  const Position y = take_digit(&rest, (NUMBER(domain[3]) + 7) / 8) * 8 + THREAD % 8;
  if (y >= NUMBER(domain[3]) || rest >= NUMBER(planes)) return;
  const Offsets start = located(c, moved(c, moved(c, origin(c), 4, 32 * column), 3, y), 0, 3, rest);
  const int count = (int)MIN(NUMBER(domain[4]) - 32 * column, 32);

  Packed packed = {0, 0};
  int bit = 0;
  NO_UNROLL for (; bit + RUN * BATCH <= count; bit += RUN * BATCH) {
    Run runs[BATCH];
    UNROLL for (int b = 0; b < BATCH; ++b) {
      Run* const run = runs + b;
      const Offsets at = run->at = moved(c, start, 4, bit + b * RUN);
      EACH_LOAD(FETCH_RUN)
    }
    UNROLL for (int i = 0; i < RUN * BATCH; ++i) {
      Work value;
      evaluate_in_run(c, runs + i / RUN, i % RUN, &value);
      add_sample(&packed, bit + i, value);
    }
  }
  NO_UNROLL for (; bit < count; ++bit) {
    Work value;
    evaluate_at(c, moved(c, start, 4, bit), &value);
    add_sample(&packed, bit, value);
  }
  const Position word = word_at(c, rest, y, column);
  c->members[word] = packed.members;
  if (!HAS_STRANGERS) return;

  Bits layers[27] = {0};
  NO_UNROLL for (bit = 0; bit < count; ++bit) {
    if ((packed.meeting >> bit & 1) == 0) continue;
    Work value;
    evaluate_at(c, moved(c, start, 4, bit), &value);
    UNROLL for (int k = 0; k < 27; ++k) layers[k] |= (value >> k & 1) << bit;
  }
  layers[13] = packed.meeting;
  UNROLL for (int k = 0; k < 27; ++k) STRANGERS(k)[word] = layers[k];
}
