// Tiles for one long window, along the last dimension. The lines are cut into pieces of LENGTH
// outputs, and a block takes 32 pieces, its lanes, into local memory. To compute, a thread has RUN
// outputs of one lane. To load and store, neighbouring threads follow memory: along the lanes where
// ALONG is set, else across them. PITCH is an odd number of words, which keeps both free of bank
// conflicts.

#define LANES 32
#define SEGMENTS (THREADS / LANES)
#define LENGTH (SEGMENTS * RUN)
#define LANE (THREAD % LANES)
#define SEGMENT (THREAD / LANES)
#define LINE (DIMS - 1)

// A thread moves the cells FIRST_CELL, FIRST_CELL + CELL_STEP, ... of each of its MOVED_LANES
// lanes.
#define MOVED_LANES (ALONG ? LANES / SEGMENTS : 1)
#define MOVED_LANE(k) (ALONG ? SEGMENT + (k)*SEGMENTS : LANE)
#define FIRST_CELL (ALONG ? LANE : SEGMENT)
#define CELL_STEP (ALONG ? LANES : SEGMENTS)
// It has this many loads for each lane in flight.
#define BURST (8 / MOVED_LANES)

typedef struct {
  Offsets at;
  Position line, piece;
  int exists;  // The last block repeats the last lane.
} Lane;

INLINE Lane find_lane(const Context* c, int number) {
  const Position wanted = (Position)BLOCK * LANES + number;
  Position rest = MIN(wanted, NUMBER(lines) * NUMBER(pieces) - 1);
  Lane lane;
  lane.exists = rest == wanted;
  const Position digit = take_digit(&rest, ALONG ? NUMBER(pieces) : NUMBER(lines));
  lane.piece = ALONG ? digit : rest;
  lane.line = ALONG ? rest : digit;
  lane.at = located(c, origin(c), 0, LINE, lane.line);
  return lane;
}

INLINE void find_lanes(const Context* c, Lane* lanes) {
  UNROLL for (int k = 0; k < MOVED_LANES; ++k) lanes[k] = find_lane(c, MOVED_LANE(k));
}

// Fills the first `count` cells of each lane, and a few more, from `shift` samples past its start.
INLINE void load_cells(const Context* c, const Lane* lanes, Position shift, int count,
                       LOCAL Work* tile) {
  NO_UNROLL for (int first = FIRST_CELL; first < count; first += BURST * CELL_STEP) {
    Samples samples[MOVED_LANES * BURST];
    Position positions[MOVED_LANES * BURST];
    UNROLL for (int k = 0; k < MOVED_LANES * BURST; ++k) {
      const Lane* const lane = &lanes[k / BURST];
      positions[k] =
          in_domain(c, LINE, lane->piece * LENGTH + shift + first + k % BURST * CELL_STEP);
      const Position safe = IS_OUTSIDE(positions[k]) ? 0 : positions[k];
      samples[k] = fetch_loads(c, moved(c, lane->at, LINE, safe));
    }
    UNROLL for (int k = 0; k < MOVED_LANES * BURST; ++k) {
      tile[MOVED_LANE(k / BURST) * PITCH + first + k % BURST * CELL_STEP] =
          IS_OUTSIDE(positions[k]) ? OUTSIDE : loaded(c, samples[k]);
    }
  }
}

// Every thread calls this with its RUN results, which change hands through the tile.
INLINE void store_results(const Context* c, const Lane* lanes, const Work* results,
                          LOCAL Work* tile) {
  if (ALONG) {
    BARRIER();
    UNROLL for (int i = 0; i < RUN; ++i) tile[LANE * PITCH + SEGMENT * RUN + i] = results[i];
    BARRIER();
  }
  UNROLL for (int i = 0; i < RUN; ++i) {
    const int k = i / (RUN / MOVED_LANES);
    const int cell = ALONG ? LANE + i % (RUN / MOVED_LANES) * LANES : SEGMENT * RUN + i;
    const Position position = lanes[k].piece * LENGTH + cell;
    if (!lanes[k].exists || position >= NUMBER(extent[LINE])) continue;
    const Work result = ALONG ? tile[MOVED_LANE(k) * PITCH + cell] : results[i];
    const Offsets at = moved(c, lanes[k].at, LINE, position);
    c->out[at.of[OUT]] = store_hook(c, fetch_stores(c, at), &result);
  }
}
