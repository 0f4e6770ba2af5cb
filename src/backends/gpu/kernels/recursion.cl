// The recursion operator, along the last dimension. A thread has one line, and takes it a STRETCH
// at a time. A first sweep leaves in `table` the forward state at the start of each stretch. The
// sweep back then does both directions in registers, so samples are read twice and written once.
//
// Where lines run ALONG memory, the threads move each other's samples through a tile.

#define LINE (DIMS - 1)
#define PITCH (STRETCH + 1)
// A thread's sample number `i` of a stretch, when it loads or stores.
#define MOVED_LANE(i) (ALONG ? THREAD / STRETCH + (i) * (THREADS / STRETCH) : THREAD)
#define MOVED_CELL(i) (ALONG ? THREAD % STRETCH : (i))
#if UNROLLS
#define OVER_STRETCH UNROLL
#else
#define OVER_STRETCH NO_UNROLL
#endif
// The threads of a block that have room in `table`.
#define KEEPERS (HAS_FEW_LINES ? NUMBER(lines) : THREADS)
#define EACH_STATE UNROLL for (int k = 0; k < 4; ++k) if (!HAS_FEW_LINES || THREAD < KEEPERS)
#define EACH_SAMPLE OVER_STRETCH for (int i = 0; i < STRETCH; ++i)

INLINE Position line_of(int lane) { return (Position)BLOCK * THREADS + lane; }

// The last block repeats the last line.
INLINE Offsets line_start(const Context* c, int lane) {
  return located(c, origin(c), 0, LINE, MIN(line_of(lane), NUMBER(lines) - 1));
}

INLINE Real sample_at(const Context* c, Offsets line, Position position) {
  const Position folded = fold_position(position, NUMBER(domain[LINE]), BORDER);
  return IS_OUTSIDE(folded) ? OUTSIDE : loaded(c, fetch_loads(c, moved(c, line, LINE, folded)));
}

// The state with which a direction enters the line at `edge`.
INLINE State enter(const Context* c, const Real* numbers, Position edge, int direction) {
  const Offsets line = line_start(c, THREAD);
  State state = steady_state(numbers, sample_at(c, line, edge - direction * NUMBER(lead)));
  NO_UNROLL for (Position left = NUMBER(lead); left > 0; --left) {
    absorb(numbers, &state, sample_at(c, line, edge - direction * left));
  }
  return state;
}

// Past the line's end, it repeats the last sample.
INLINE void load_stretch(const Context* c, Position first, Real* values, LOCAL Real* tile) {
  EACH_SAMPLE {
    const Position position = MIN(first + MOVED_CELL(i), NUMBER(domain[LINE]) - 1);
    values[i] = loaded(c, fetch_loads(c, moved(c, line_start(c, MOVED_LANE(i)), LINE, position)));
  }
  if (!ALONG) return;
  BARRIER();
  EACH_SAMPLE tile[MOVED_LANE(i) * PITCH + MOVED_CELL(i)] = values[i];
  BARRIER();
  EACH_SAMPLE values[i] = tile[THREAD * PITCH + i];
}

INLINE void store_stretch(const Context* c, Position first, Real* results, LOCAL Real* tile) {
  if (ALONG) {
    EACH_SAMPLE tile[THREAD * PITCH + i] = results[i];
    BARRIER();
    EACH_SAMPLE results[i] = tile[MOVED_LANE(i) * PITCH + MOVED_CELL(i)];
  }
  EACH_SAMPLE {
    const Position position = first + MOVED_CELL(i) - NUMBER(offset[LINE]);
    if (line_of(MOVED_LANE(i)) >= NUMBER(lines) || position < 0 || position >= NUMBER(extent[LINE]))
      continue;
    const Offsets at = moved(c, line_start(c, MOVED_LANE(i)), LINE, position);
    c->out[at.of[OUT]] = store_hook(c, fetch_stores(c, at), &results[i]);
  }
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(Real, tile);
  Real numbers[kNumbers], values[STRETCH], results[STRETCH];
  UNROLL for (int k = 0; k < kNumbers; ++k) numbers[k] = c->a->weights[k];
  const Position length = NUMBER(domain[LINE]);
  const Position last = (length - 1) / STRETCH;
  GLOBAL Real* const states = table + (Position)BLOCK * last * 4 * THREADS + THREAD;

  State forward = enter(c, numbers, 0, 1);
  NO_UNROLL for (Position stretch = 0; stretch < last; ++stretch) {
    EACH_STATE states[(stretch * 4 + k) * KEEPERS] = forward.part[k];
    load_stretch(c, stretch * STRETCH, values, tile);
    EACH_SAMPLE absorb(numbers, &forward, values[i]);
    settle(&forward);
  }

  State backward = enter(c, numbers, length - 1, -1);
  NO_UNROLL for (Position stretch = last; stretch >= 0; --stretch) {
    EACH_STATE {
      if (stretch < last) forward.part[k] = states[(stretch * 4 + k) * KEEPERS];
    }
    load_stretch(c, stretch * STRETCH, values, tile);
    EACH_SAMPLE {
      absorb(numbers, &forward, values[i]);
      results[i] = respond(numbers + kForward, &forward, 0);
    }
    const Position count = length - stretch * STRETCH;
    OVER_STRETCH for (int i = STRETCH - 1; i >= 0; --i) {
      results[i] = respond(numbers + kBackward, &backward, results[i]);
      if (i < count) absorb(numbers, &backward, values[i]);
    }
    settle(&backward);
    store_stretch(c, stretch * STRETCH, results, tile);
  }
}
