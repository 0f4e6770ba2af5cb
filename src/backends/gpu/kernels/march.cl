// Marching, for small windows. A block owns a tile of TILE_X by TILE_Y outputs and walks through
// the planes, so each sample comes from global memory about once. While it works on one plane, the
// next is on its way into registers. A thread writes ROWS outputs of one column.
//
// The dimensions are: a batch, the one marched along, y, x and c. Radii are RZ, RY and RX.

#define TILE_Y (THREADS / TILE_X * ROWS)
#define TALL (TILE_Y + 2 * RY)
// The staged plane has rows of PITCH cells, rounded up to FETCHES for each thread.
#define FETCHES ((TALL * PITCH + THREADS - 1) / THREADS)
#define COLUMN (THREAD % TILE_X)
#define ROW (THREAD / TILE_X * ROWS)

typedef struct {
  Offsets volume;
  Position first_plane;
  int planes;
  // Borders in y and x are settled once, in these offsets and flags.
  Offsets sources[FETCHES];
  u64 outside;
  Samples fetched[FETCHES];
  Offsets target;
  int rows;  // How many of the thread's rows are in the output.
  Samples others[ROWS];
} March;

INLINE void start_march(const Context* c, March* m) {
  Position block = (Position)BLOCK;
  const Position channel = take_digit(&block, NUMBER(extent[4]));
  const Position x = take_digit(&block, NUMBER(tiles_x)) * TILE_X;
  const Position y = take_digit(&block, NUMBER(tiles_y)) * TILE_Y;
  // The first and the last slab are longer by `slab_shift`, where repeated planes make them
  // cheaper.
  const Position slab = take_digit(&block, NUMBER(slabs));
  const Position start = slab * NUMBER(slab_planes) + NUMBER(slab_shift);
  m->first_plane = slab == 0 ? 0 : start;
  m->planes = (int)((slab == NUMBER(slabs) - 1 ? NUMBER(extent[1]) : start + NUMBER(slab_planes)) -
                    m->first_plane);
  m->volume = moved(c, moved(c, origin(c), 4, channel), 0, block);

  m->outside = 0;
  UNROLL for (int k = 0; k < FETCHES; ++k) {
    const int cell = MIN(THREAD + k * THREADS, TALL * PITCH - 1);
    const Position row = in_domain(c, 2, y - RY + cell / PITCH);
    const Position column = in_domain(c, 3, x - RX + MIN(cell % PITCH, TILE_X + 2 * RX - 1));
    const int is_outside = IS_OUTSIDE(row) || IS_OUTSIDE(column);
    m->outside |= (u64)is_outside << k;
    m->sources[k] = is_outside ? no_offsets() : moved(c, moved(c, no_offsets(), 2, row), 3, column);
  }
  m->target = moved(c, moved(c, no_offsets(), 2, y + ROW), 3, x + COLUMN);
  m->rows = x + COLUMN < NUMBER(extent[3]) ? (int)MIN(NUMBER(extent[2]) - y - ROW, ROWS) : 0;
}

// A march has planes + 2 * RZ steps. Step s takes in plane s - RZ and completes plane s - 2 * RZ.
INLINE int step_count(const March* m) { return m->planes + 2 * RZ; }

INLINE Position source_plane(const Context* c, const March* m, int step) {
  return in_domain(c, 1, m->first_plane + step - RZ);
}

INLINE void fetch_plane(const Context* c, March* m, int step) {
  const Offsets plane = moved(c, m->volume, 1, MAX(source_plane(c, m, step), 0));
  UNROLL for (int k = 0; k < FETCHES; ++k) m->fetched[k] =
      fetch_loads(c, added(plane, m->sources[k]));
}

// The steps before the first and after the last of these take in the same planes as they do.
INLINE int first_fresh_step(const Context* c, const March* m) {
  return BORDER == 0 ? (int)MAX(RZ - m->first_plane - NUMBER(offset[1]), 0) : 0;
}
INLINE int last_fresh_step(const Context* c, const March* m) {
  const Position at_edge = NUMBER(domain[1]) - 1 + RZ - m->first_plane - NUMBER(offset[1]);
  return BORDER == 0 ? (int)MIN(at_edge, step_count(m) - 1) : step_count(m) - 1;
}

// Stages the plane that was fetched for `step`, and fetches the next.
INLINE void stage_plane(const Context* c, March* m, int step, LOCAL Work* cells) {
  const u64 outside = BORDER != 4 ? 0 : source_plane(c, m, step) < 0 ? ~(u64)0 : m->outside;
  UNROLL for (int k = 0; k < FETCHES; ++k) {
    cells[THREAD + k * THREADS] = outside >> k & 1 ? OUTSIDE : loaded(c, m->fetched[k]);
  }
  fetch_plane(c, m, MIN(step + 1, step_count(m) - 1));
}

// How many rows the thread writes in this step.
INLINE int rows_due(const March* m, int step) {
  return step >= 2 * RZ && step < step_count(m) ? m->rows : 0;
}

INLINE Offsets target_row(const Context* c, const March* m, int step, int row) {
  return moved(c, added(moved(c, m->volume, 1, m->first_plane + step - 2 * RZ), m->target), 2, row);
}

// Fetches what the store hook needs besides the pattern's results.
INLINE void fetch_others(const Context* c, March* m, int step) {
  UNROLL for (int row = 0; row < ROWS; ++row) {
    if (row < rows_due(m, step)) m->others[row] = fetch_stores(c, target_row(c, m, step, row));
  }
}

// `results` holds TERMS values for each row.
INLINE void store_plane(const Context* c, const March* m, int step, const Work* results) {
  GLOBAL Out* const first = c->out + target_row(c, m, step, 0).of[OUT];
  UNROLL for (int row = 0; row < ROWS; ++row) {
    store_if(row < rows_due(m, step), first + moved(c, no_offsets(), 2, row).of[OUT],
             store_hook(c, m->others[row], results + row * TERMS));
  }
}
