// Thinning: STEPS steps from `members` to `next`. A block takes a tile and its halo into local
// memory, one word wide and TILE_Y by TILE_Z *cells*, and works on the list of those with members.
// A change wakes the tiles whose halo it lies in; all others do nothing.

#define CELLS (TILE_Y * TILE_Z)
#define HALO_Z (IS_FLAT ? 0 : HALO)
// The tile is whole bytes wide.
#define HALO_X ((32 - WIDTH) / 2)
#define OWN_BITS (((1u << WIDTH) - 1) << HALO_X)
#define CYCLE (IS_FLAT ? 4 : 6)

#if FINISHES
#define EACH_STEP NO_UNROLL
#else
#define EACH_STEP UNROLL
#endif

#ifdef __CUDA_ARCH__
#define local_or atomicOr
#else
#define local_or atomic_or
#endif

// Where the first cell lies, and the word that its row begins with.
typedef struct {
  Position z, y, x, row;
} Tile;

INLINE Position word_of(const Context* c, Tile tile, u32 cell, Position column) {
  return tile.row + word_at(c, cell / TILE_Y, cell % TILE_Y, column);
}

INLINE int exists(const Context* c, Tile tile, u32 cell) {
  return WRAPPING(tile.z + (int)(cell / TILE_Y)) < WRAPPING(NUMBER(depth)) &&
         WRAPPING(tile.y + (int)(cell % TILE_Y)) < WRAPPING(NUMBER(domain[3]));
}

// Whether a cell is at least this far from the ends of the halo.
INLINE int is_within(u32 cell, int z, int y) {
  return (u32)(cell / TILE_Y - z) < (u32)(TILE_Z - 2 * z) &&
         (u32)(cell % TILE_Y - y) < (u32)(TILE_Y - 2 * y);
}

// Columns that do not exist repeat their neighbours.
INLINE Bits read_cell(const Context* c, GLOBAL const Bits* layer, Tile tile, u32 cell) {
  const Position column = tile.x >> 5;
  const Bits low = layer[word_of(c, tile, cell, MAX(column, 0))];
  const Bits high = layer[word_of(c, tile, cell, MIN(column + 1, NUMBER(columns) - 1))];
  return (Bits)(((u64)high << 32 | low) >> (tile.x & 31));
}

INLINE Bits bits_in_frame(const Context* c, Tile tile) {
  const Position past = MAX(tile.x + 32 - NUMBER(domain[4]), 0);
  return ~0u << MAX(-tile.x, 0) & (Bits)((u64)~0u >> past);
}

INLINE void write_cell(const Context* c, Tile tile, u32 cell, Bits bits) {
  UNROLL for (int bit = HALO_X; bit < HALO_X + WIDTH; bit += 8) {
    const Position column = (tile.x + bit) >> 5;
    GLOBAL u8* const bytes = (GLOBAL u8*)(c->next + word_of(c, tile, cell, column));
    if (column < NUMBER(columns)) bytes[(tile.x + bit) >> 3 & 3] = (u8)(bits >> bit);
  }
}

INLINE Bits neighbour(LOCAL const Bits* cells, int cell, int k) {
  if (IS_FLAT && k / 9 != 1) return 0;
  const Bits row = cells[cell + (k / 9 - 1) * TILE_Y + k / 3 % 3 - 1];
  return k % 3 == 0 ? row << 1 : k % 3 == 1 ? row : row >> 1;
}

// `start` has the members when the cycle began.
INLINE Bits spare_in(const Context* c, Tile tile, LOCAL const Bits* cells, LOCAL Bits* start,
                     u32 cell, int step) {
#if FINISHES
  const int parities = parities_of((int)NUMBER(first_step) + step);
  const int own = (int)((tile.z + cell / TILE_Y) & 1) * 2 + (int)((tile.y + cell % TILE_Y) & 1);
  if (own != parities >> 1 || !is_within(cell, IS_FLAT ? 0 : 1, 1)) return 0;
  const Bits candidates = cells[cell] & 0x55555555u << (parities & 1);
#else
  const int number = (FIRST_STEP + step) % CYCLE;
  const int side = 6 - CYCLE + number;
  if (number == 0 && step > 0) start[cell] = cells[cell];
  if (!is_within(cell, IS_FLAT ? 0 : step + 1, step + 1)) return 0;
  Bits cover = neighbour(looks_back(number) ? start : cells, cell, 13 + towards(side));
  if (HAS_STRANGERS) cover &= ~read_cell(c, STRANGERS(13 + towards(side)), tile, cell);
  const Bits candidates = cells[cell] & ~cover;
#endif
  if (candidates == 0) return 0;

  Bits near[27];
  UNROLL for (int k = 0; k < 27; ++k) near[k] = neighbour(cells, cell, k);
  if (HAS_STRANGERS && (read_cell(c, STRANGERS(13), tile, cell) & candidates) != 0) {
    UNROLL for (int k = IS_FLAT ? 9 : 0; k < (IS_FLAT ? 18 : 27); ++k) {
      if (k != 13) near[k] &= ~read_cell(c, STRANGERS(k), tile, cell);
    }
  }
#if FINISHES
  return candidates & finishes(near);
#else
  return candidates & peels(near, side);
#endif
}

// Bit 6, and one for each side of the tile whose neighbour has one of `gone` in its halo.
INLINE u32 sides_near(u32 cell, Bits gone) {
  const int z = cell / TILE_Y, y = cell % TILE_Y;
  return 64 | (z < 2 * HALO_Z) | (z >= TILE_Z - 2 * HALO_Z) << 1 | (y < 2 * HALO) << 2 |
         (y >= TILE_Y - 2 * HALO) << 3 | (gone << (32 - 2 * HALO_X) != 0) << 4 |
         (gone >> (32 - 2 * HALO_X) != 0) << 5;
}

// `due` says until which launch each tile must run. Launches read one half and write the other.
INLINE void wake(const Context* c, const Position* number, u32 sides, u32 due_until) {
  const Position counts[3] = {NUMBER(tiles_z), NUMBER(tiles_y), NUMBER(tiles_x)};
  const int moves[3] = {THREAD / 9 - 1, THREAD / 3 % 3 - 1, THREAD % 3 - 1};
  Position offset = 0;
  int is_reached = sides != 0;
  UNROLL for (int k = 0; k < 3; ++k) {
    offset = offset * counts[k] + moves[k];
    is_reached &= WRAPPING(number[k] + moves[k]) < WRAPPING(counts[k]);
    if (moves[k] != 0) is_reached &= sides >> (2 * k + (moves[k] > 0));
  }
  const u32 until = is_reached ? (u32)NUMBER(until) : offset == 0 && THREAD == 13 ? due_until : 0;
  if (until <= (u32)NUMBER(launch)) return;
  cell_max(c->due + (1 + (~NUMBER(launch) & 1) * NUMBER(tiles) + (Position)BLOCK + offset), until);
  if (is_reached && THREAD == 13) cell_max(c->due, until);
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(Bits, cells);
  LOCAL Bits* const start = cells + 2 * CELLS;
  LOCAL u32* const list = start + CELLS;
  LOCAL u32* const listed = list + CELLS;
  LOCAL u32* const sides = listed + 1;
  const u32 due_until = c->due[1 + (NUMBER(launch) & 1) * NUMBER(tiles) + (Position)BLOCK];
  const int is_due = MAX(due_until, (u32)NUMBER(all_until)) >= (u32)NUMBER(launch);
  // PoCL miscompiles a return before barriers.
  if (NVIDIA_GENERATION > 0 && !is_due) return;

  Position rest = (Position)BLOCK;
  Position number[3];
  number[2] = take_digit(&rest, NUMBER(tiles_x));
  number[1] = take_digit(&rest, NUMBER(tiles_y));
  number[0] = IS_FLAT ? 0 : take_digit(&rest, NUMBER(tiles_z));
  Tile tile = {number[0] * (TILE_Z - 2 * HALO_Z) - HALO_Z, number[1] * (TILE_Y - 2 * HALO) - HALO,
               number[2] * WIDTH - HALO_X, 0};
  tile.row = word_at(c, rest * NUMBER(depth) + tile.z, tile.y, 0);
  const Bits inside = bits_in_frame(c, tile);
  if (THREAD < 2) listed[THREAD] = 0;
  Bits before[CELLS / THREADS];
  UNROLL for (int k = 0; k < CELLS / THREADS; ++k) {
    const u32 cell = THREAD + k * THREADS;
    const int is_there = is_due && exists(c, tile, cell);
    cells[cell] = cells[CELLS + cell] = before[k] =
        is_there ? read_cell(c, c->members, tile, cell) & inside : 0;
#if FIRST_STEP > 0
    start[cell] = is_there ? read_cell(c, c->earlier, tile, cell) & inside : 0;
#else
    start[cell] = before[k];
#endif
  }
  BARRIER();
  UNROLL for (int k = 0; k < CELLS / THREADS; ++k) {
    if (before[k] != 0) list[local_increment(listed)] = THREAD + k * THREADS;
  }
  BARRIER();

  const int count = *listed;
  EACH_STEP for (int step = 0; step < STEPS; ++step) {
    LOCAL const Bits* const from = cells + step % 2 * CELLS;
    NO_UNROLL for (int k = THREAD; k < count; k += THREADS) {
      const u32 cell = list[k];
      cells[(step + 1) % 2 * CELLS + cell] =
          from[cell] & ~spare_in(c, tile, from, start, cell, step);
    }
    BARRIER();
  }

  u32 changed = 0;
  UNROLL for (int k = 0; k < CELLS / THREADS; ++k) {
    const u32 cell = THREAD + k * THREADS;
    if (!is_due || !is_within(cell, HALO_Z, HALO) || !exists(c, tile, cell)) continue;
    const Bits after = cells[STEPS % 2 * CELLS + cell];
    const Bits gone = (before[k] ^ after) & OWN_BITS;
    if (gone != 0) changed |= sides_near(cell, gone);
    write_cell(c, tile, cell, after);
  }
  if (changed != 0) local_or(sides, changed);
  BARRIER();
  if (THREAD < 27) wake(c, number, *sides, due_until);
}
