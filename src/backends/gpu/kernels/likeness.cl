// The likeness operator. A thread has RUN_Z by RUN_Y outputs of one column, whose patches overlap,
// so that each row of a patch is summed once for all of them. It takes CHUNK neighbours along y at
// once, and those share their reads.
//
// The dimensions are t, z, y, x and c. A block has CHANNELS channels, and writes KEPT of them from
// FIRST_KEPT on. If it is STAGED, its tile is in local memory with all that it reaches.

#define TILE_Y (THREADS_Y * RUN_Y)
#define TILE_Z (THREADS / TILE_X / THREADS_Y * RUN_Z)
#define REACH(dim) (SEARCH(dim) + PATCH(dim))
#define WIDE (TILE_X + 2 * REACH(3))
#define TALL (TILE_Y + 2 * REACH(2))
#define CELLS ((TILE_Z + 2 * REACH(1)) * TALL * WIDE)

#define EACH_CHANNEL UNROLL for (int channel = 0; channel < CHANNELS; ++channel)
#define EACH_KEPT UNROLL for (int channel = 0; channel < KEPT; ++channel)
#define EACH_OUTPUT UNROLL for (int k = 0; k < RUN_Z; ++k) UNROLL for (int j = 0; j < RUN_Y; ++j)
#if UNROLLS_PATCH
#define OVER_PATCH UNROLL
#else
#define OVER_PATCH NO_UNROLL
#endif
// The compiler keeps a thread's own patches in registers, unless it is stopped.
#if HOLDS_PATCHES
#define OWN
#else
#define OWN volatile
#endif

// Where a thread's first output is.
typedef struct {
  Offsets volume;
  Position z, y, x;
  LOCAL const Real* cell;
} Place;

typedef struct {
  Real weights[RUN_Z][RUN_Y];
  Real differences[RUN_Z][RUN_Y][CHANNELS];
} Sums;

INLINE Real sample_at(const Context* c, Offsets at, Position z, Position y, Position x,
                      int channel) {
  const Position folded[3] = {in_domain(c, 1, z), in_domain(c, 2, y), in_domain(c, 3, x)};
  if (IS_OUTSIDE(folded[0] | folded[1] | folded[2])) return 0;
  at = moved(c, moved(c, moved(c, at, 4, channel), 3, folded[2]), 1, folded[0]);
  return loaded(c, fetch_loads(c, moved(c, at, 2, folded[1])));
}

#define CELL(z, y, x, channel) ((channel)*CELLS + ((z)*TALL + (y)) * WIDE + (x))

INLINE Real other(const Context* c, const Place* p, int z, int y, int x, int channel) {
  if (STAGED) return p->cell[CELL(z, y, x, channel)];
  return sample_at(c, p->volume, p->z + z, p->y + y, p->x + x, channel);
}

INLINE Real own(const Context* c, const Place* p, int z, int y, int x, int channel) {
  if (STAGED) return ((LOCAL OWN const Real*)p->cell)[CELL(z, y, x, channel)];
  return other(c, p, z, y, x, channel);
}

// Adds `term` to a sum of `last` + 1 terms, if `number` is one of them.
INLINE Real with_term(Real sum, Real term, int number, int last) {
  return number == 0 ? term : number > 0 && number <= last ? sum + term : sum;
}

INLINE void add_neighbour(const Context* c, const Place* p, int dz, int dy, int dx, Real start,
                          Sums* sums) {
  Real patches[RUN_Z][RUN_Y] = {{0}};
  OVER_PATCH for (int z = -PATCH(1); z < RUN_Z + PATCH(1); ++z) {
    Real planes[RUN_Y] = {0};
    OVER_PATCH for (int y = -PATCH(2); y < RUN_Y + PATCH(2); ++y) {
      Real row = start;
      UNROLL for (int x = -PATCH(3); x <= PATCH(3); ++x) EACH_CHANNEL {
        const Real d = other(c, p, z + dz, y + dy, x + dx, channel) - own(c, p, z, y, x, channel);
        row = fused(d, d, row);
      }
      UNROLL for (int j = 0; j < RUN_Y; ++j) {
        planes[j] = with_term(planes[j], row, y - j + PATCH(2), 2 * PATCH(2));
      }
    }
    EACH_OUTPUT patches[k][j] = with_term(patches[k][j], planes[j], z - k + PATCH(1), 2 * PATCH(1));
  }
  EACH_OUTPUT {
    const Real total = at_most_one(patches[k][j]);
    const Real weight = falloff(STARTS_LOW ? fmax(total, REAL(0.5)) : total);
    sums->weights[k][j] += weight;
    EACH_CHANNEL {
      const Real d = other(c, p, k + dz, j + dy, dx, channel) - own(c, p, k, j, 0, channel);
      sums->differences[k][j][channel] = fused(weight, d, sums->differences[k][j][channel]);
    }
  }
}

// `p` is the tile's corner. STAGERS threads share a row, and each keeps to its columns.
INLINE void stage(const Context* c, const Place* p, LOCAL Real* cells) {
  NO_UNROLL for (int column = THREAD % STAGERS; column < WIDE * CHANNELS; column += STAGERS) {
    const int x = column / CHANNELS;
    const int channel = column % CHANNELS;
    NO_UNROLL for (int z = 0; z < TILE_Z + 2 * REACH(1); ++z) {
      _Pragma("unroll 8") for (int y = THREAD / STAGERS; y < TALL; y += THREADS / STAGERS) {
        cells[CELL(z, y, x, channel)] = sample_at(
            c, p->volume, p->z + z - REACH(1), p->y + y - REACH(2), p->x + x - REACH(3), channel);
      }
    }
  }
}

// Outputs past the end stand at the last one.
INLINE Offsets output_at(const Context* c, const Place* p, int k, int j, int channel) {
  const Offsets column = moved(c, moved(c, p->volume, 3, p->x), 4, channel);
  const Offsets plane = moved(c, column, 1, MIN(p->z + k, NUMBER(extent[1]) - 1));
  return moved(c, plane, 2, MIN(p->y + j, NUMBER(extent[2]) - 1));
}

INLINE void store(const Context* c, const Place* p, const Sums* sums) {
  Samples others[RUN_Z][RUN_Y][KEPT];
  EACH_OUTPUT EACH_KEPT others[k][j][channel] = fetch_stores(c, output_at(c, p, k, j, channel));
  EACH_OUTPUT {
    const int is_due = p->z + k < NUMBER(extent[1]) && p->y + j < NUMBER(extent[2]);
    const Real reciprocal = 1 / sums->weights[k][j];
    EACH_KEPT {
      const Real result = sums->differences[k][j][FIRST_KEPT + channel] * reciprocal;
      store_if(is_due, c->out + output_at(c, p, k, j, channel).of[OUT],
               store_hook(c, others[k][j][channel], &result));
    }
  }
}

// The weights are the operator's start and its three costs.
INLINE Real with_cost(const Context* c, Real start, int dim, int offset) {
  return fused((Real)(offset * offset), c->a->weights[dim], start);
}

INLINE int is_neighbour(const Context* c, int z, int y, int x) {
#if HAS_FOOTPRINT
  const int column = (z + SEARCH(1)) * (2 * SEARCH(3) + 1) + x + SEARCH(3);
  return c->footprint[column * (2 * SEARCH(2) + 1) + y + SEARCH(2)];
#else
  return 1;
#endif
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(Real, cells);
  Position block = (Position)BLOCK;
  const Position first_channel = take_digit(&block, NUMBER(extent[4]) / CHANNELS);
  Place p;
  p.x = take_digit(&block, NUMBER(tiles_x)) * TILE_X;
  p.y = take_digit(&block, NUMBER(tiles_y)) * TILE_Y;
  p.z = take_digit(&block, NUMBER(tiles_z)) * TILE_Z;
  p.volume = moved(c, moved(c, origin(c), 4, first_channel), 0, block);
  if (STAGED) {
    stage(c, &p, cells);
    BARRIER();
  }
  const int x = THREAD % TILE_X;
  const int y = THREAD / TILE_X % THREADS_Y * RUN_Y;
  const int z = THREAD / (TILE_X * THREADS_Y) * RUN_Z;
  p.cell = cells + (STAGED ? CELL(z + REACH(1), y + REACH(2), x + REACH(3), 0) : 0);
  p.x += x;
  p.y += y;
  p.z += z;
  if (p.x >= NUMBER(extent[3]) || p.y >= NUMBER(extent[2]) || p.z >= NUMBER(extent[1])) return;

  Sums sums = {{{0}}, {{{0}}}};
  NO_UNROLL for (int dz = -SEARCH(1); dz <= SEARCH(1); ++dz) {
    NO_UNROLL for (int dx = -SEARCH(3); dx <= SEARCH(3); ++dx) {
      const Real start = with_cost(c, with_cost(c, c->a->weights[0], 1, dz), 3, dx);
      NO_UNROLL for (int first = -SEARCH(2); first <= SEARCH(2); first += CHUNK) {
        UNROLL for (int i = 0; i < CHUNK; ++i) {
          if (first + i > SEARCH(2)) break;
          if (!is_neighbour(c, dz, first + i, dx)) continue;
          add_neighbour(c, &p, dz, first + i, dx, with_cost(c, start, 2, first + i), &sums);
        }
      }
    }
  }

  store(c, &p, &sums);
}
