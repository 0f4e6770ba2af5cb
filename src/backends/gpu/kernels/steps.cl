// A short stencil, STEPS times in one trip through memory. A block walks a tile through the planes.
// The field after each step is a *level*; level 0 is input FIELD, the only one read at offsets.
// A new plane of a level goes through local memory into each thread's window, in registers, from
// which the thread computes ROWS cells of the next level, RZ planes behind. Each step spoils a rim
// of the tile, so tiles overlap.
//
// The dimensions are: t, the one marched along, that of the rows, x and c. A FLAT stencil marches
// along y, and its tile is one row. Radii are RZ, RY and RX. STEADY(k) says whether input k is
// the same throughout the tile.

#define TILE_Y (THREADS / TILE_X * ROWS)
#define COLUMN (THREAD % TILE_X)
#define ROW (THREAD / TILE_X * ROWS)
#define RIM_X ((STEPS - 1) * RX)
#define RIM_Y ((STEPS - 1) * RY)
#define DEPTH (2 * RZ + 1)
// Level 0 has a halo around the tile, and each thread fetches FETCHES of its cells.
#define PITCH (TILE_X + 2 * RX)
#define STAGED ((TILE_Y + 2 * RY) * PITCH)
#define FETCHES ((STAGED + THREADS - 1) / THREADS)
// The other inputs wait this many turns for the last step.
#define LAG ((STEPS - 1) * RZ)

#define JOIN(a, b) a##b
#define POINTER_TO(k) JOIN(in, k)

// The compiler keeps only the cells that the program reads.
typedef struct {
  Work cell[DEPTH][ROWS + 2 * RY][2 * RX + 1];
} Window;

typedef struct {
  Offsets volume;
  Samples steady;
  Position first_plane;
  int planes;
  // Borders along rows and columns are settled once, in these.
  Position sources[FETCHES];
  Offsets own[ROWS];
  int rows[ROWS + 2 * RY];
  int columns[2 * RX + 1];
  Position target;
  u32 due;  // A bit for each of the thread's rows that is the block's to write.
} Tile;

// What is on its way from memory for one turn.
typedef struct {
  Work field[FETCHES];
  Samples others[ROWS];
} Fetched;

// A border that wraps is computed like the rest; any other repeats a cell of the tile.
INLINE int cell_for(const Context* c, int dim, Position corner, int cell, int length) {
  const Position folded =
      BORDER == 3 ? cell : in_domain(c, dim, corner + cell) - NUMBER(offset[dim]) - corner;
  return (int)MIN(MAX(folded, 0), length - 1);
}

INLINE Offsets folded_place(const Context* c, Position y, Position x) {
  return moved(c, moved(c, no_offsets(), 2, in_domain(c, 2, y)), 3, in_domain(c, 3, x));
}

INLINE void start_tile(const Context* c, Tile* tile) {
  Position block = (Position)BLOCK;
  const Position channel = take_digit(&block, NUMBER(extent[4]));
  const Position x = take_digit(&block, NUMBER(tiles_x)) * (TILE_X - 2 * RIM_X) - RIM_X;
  const Position y = take_digit(&block, NUMBER(tiles_y)) * (TILE_Y - 2 * RIM_Y) - RIM_Y;
  tile->first_plane = take_digit(&block, NUMBER(slabs)) * NUMBER(slab_planes);
  tile->planes = (int)MIN(NUMBER(extent[1]) - tile->first_plane, NUMBER(slab_planes));
  tile->volume = moved(c, moved(c, origin(c), 4, channel), 0, block);
  tile->steady = fetch_loads(c, tile->volume);

  UNROLL for (int k = 0; k < FETCHES; ++k) {
    const int cell = MIN(THREAD + k * THREADS, STAGED - 1);
    tile->sources[k] = folded_place(c, y - RY + cell / PITCH, x - RX + cell % PITCH).of[FIELD];
  }
  UNROLL for (int j = 0; j < ROWS + 2 * RY; ++j) tile->rows[j] =
      cell_for(c, 2, y, ROW + j - RY, TILE_Y) * TILE_X;
  UNROLL for (int i = 0; i <= 2 * RX; ++i) tile->columns[i] =
      cell_for(c, 3, x, COLUMN + i - RX, TILE_X);
  tile->target = moved(c, moved(c, no_offsets(), 2, y + ROW), 3, x + COLUMN).of[OUT];
  tile->due = 0;
  UNROLL for (int j = 0; j < ROWS; ++j) {
    tile->own[j] = folded_place(c, y + ROW + j, x + COLUMN);
    tile->due |=
        (u32)(ROW + j >= RIM_Y && ROW + j < TILE_Y - RIM_Y && y + ROW + j < NUMBER(extent[2]) &&
              COLUMN >= RIM_X && COLUMN < TILE_X - RIM_X && x + COLUMN < NUMBER(extent[3]))
        << j;
  }
}

// The plane of a level that is made in a turn, counted as in the output.
INLINE Position plane_of(const Tile* tile, int turn, int level) {
  return tile->first_plane + turn - (STEPS + level) * RZ;
}

INLINE Offsets folded_plane(const Context* c, const Tile* tile, int turn, int level) {
  return moved(c, tile->volume, 1, in_domain(c, 1, plane_of(tile, turn, level)));
}

INLINE void fetch(const Context* c, const Tile* tile, int turn, Fetched* to) {
  const Position first = folded_plane(c, tile, turn, 0).of[FIELD];
  UNROLL for (int k = 0; k < FETCHES; ++k) to->field[k] =
      c->POINTER_TO(FIELD)[(Position)(WRAPPING(first) + WRAPPING(tile->sources[k]))];
  const Offsets plane = folded_plane(c, tile, turn, 1);
  UNROLL for (int j = 0; j < ROWS; ++j) to->others[j] = fetch_loads(c, added(plane, tile->own[j]));
}

#define EACH_CELL \
  UNROLL for (int j = 0; j < ROWS + 2 * RY; ++j) UNROLL for (int i = 0; i <= 2 * RX; ++i)

INLINE void slide(Window* w, const Tile* tile, int level, LOCAL const Work* cells) {
  EACH_CELL {
    UNROLL for (int p = 0; p + 1 < DEPTH; ++p) w->cell[p][j][i] = w->cell[p + 1][j][i];
    w->cell[DEPTH - 1][j][i] =
        cells[level == 0 ? (ROW + j) * PITCH + COLUMN + i : tile->rows[j] + tile->columns[i]];
  }
}

// Replaces the planes that lie past an edge. Those that they stand for are in the window too.
INLINE void fold_planes(const Context* c, Window* w, Position middle) {
  const Position at = middle + NUMBER(offset[1]);
  if (BORDER == 3 || (at >= RZ && at < NUMBER(domain[1]) - RZ)) return;
  UNROLL for (int p = 0; p < DEPTH; ++p) {
    const Position from = in_domain(c, 1, middle + p - RZ) - at + RZ;
    UNROLL for (int q = 0; q < DEPTH; ++q) {
      const int is_possible = p != RZ && q != p && (q == RZ || RZ > 1 || BORDER == 2);
      if (!is_possible) continue;
      // Both are read first: NVIDIA's OpenCL would else choose between addresses, in slow memory.
      EACH_CELL {
        const Work own = w->cell[p][j][i], other = w->cell[q][j][i];
        w->cell[p][j][i] = from == q ? other : own;
      }
    }
  }
}

#define READER(k, T)                                                                            \
  INLINE T read##k(const Tile* tile, const Window* w, Samples own, int plane, int row, int x) { \
    if (k == FIELD) return (T)w->cell[RZ + plane][RY + row][RX + x];                            \
    return STEADY(k) ? tile->steady.v##k : own.v##k;                                            \
  }
EACH_LOAD(READER)
#undef INPUT
#define INPUT(k, t, z, y, x, channel) read##k(tile, w, own, FLAT ? y : z, row + (FLAT ? 0 : y), x)

INLINE Out evaluate(const Context* c, const Tile* tile, const Window* w, Samples own, Offsets at,
                    int row) {
  Out results[1];
  LOAD_PROGRAM;
  return results[0];
}

// Levels take turns with two planes of local memory, so one barrier for each is enough. The last of
// an odd number needs a third plane.
INLINE LOCAL Work* cells_of(LOCAL Work* memory, int level) {
  const int number = level > 0 && level == STEPS - 1 && STEPS % 2 == 1 ? 2 : level % 2;
  return memory + (number == 0 ? 0 : FETCHES * THREADS + (number - 1) * TILE_X * TILE_Y);
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(Work, memory);
  Tile tile;
  start_tile(c, &tile);
  Fetched fetched[AHEAD];
  UNROLL for (int k = 0; k < AHEAD; ++k) fetch(c, &tile, k, &fetched[k]);
  // The first turns compute on these; nothing that comes of them is written.
  Window windows[STEPS];
  Samples others[LAG + 1][ROWS];
  UNROLL for (int level = 0; level < STEPS; ++level) UNROLL for (int p = 0; p < DEPTH; ++p)
      EACH_CELL windows[level]
          .cell[p][j][i] = 1;
  UNROLL for (int k = 0; k <= LAG; ++k) UNROLL for (int j = 0; j < ROWS; ++j) others[k][j] =
      fetched[0].others[j];

  // With DEPTH turns unrolled, a window's planes take turns in the registers and need not move.
  const int turns = tile.planes + 2 * STEPS * RZ;
  NO_UNROLL for (int first = 0; first < turns; first += PHASES) {
    UNROLL for (int phase = 0; phase < PHASES; ++phase) {
      const int turn = first + phase;
      Fetched* const arrived = &fetched[phase % AHEAD];
      if (STEPS == 1) BARRIER();
      UNROLL for (int k = 0; k < FETCHES; ++k) memory[THREAD + k * THREADS] = arrived->field[k];
      UNROLL for (int j = 0; j < ROWS; ++j) {
        UNROLL for (int k = LAG; k > 0; --k) others[k][j] = others[k - 1][j];
        others[0][j] = arrived->others[j];
      }
      fetch(c, &tile, MIN(turn + AHEAD, turns - 1), arrived);

      UNROLL for (int level = 1; level <= STEPS; ++level) {
        Window* const w = &windows[level - 1];
        BARRIER();
        slide(w, &tile, level - 1, cells_of(memory, level - 1));
        if (level > 1) fold_planes(c, w, plane_of(&tile, turn, level));
        const Offsets plane = folded_plane(c, &tile, turn, level);
        const Position target =
            WRAPPING(moved(c, tile.volume, 1, plane_of(&tile, turn, level)).of[OUT]) +
            WRAPPING(tile.target);
        const int is_due = turn >= 2 * STEPS * RZ && turn < turns;
        UNROLL for (int j = 0; j < ROWS; ++j) {
          const Out value =
              evaluate(c, &tile, w, others[(level - 1) * RZ][j], added(plane, tile.own[j]), j);
          if (level < STEPS) {
            cells_of(memory, level)[(ROW + j) * TILE_X + COLUMN] = value;
          } else {
            store_if(is_due && (tile.due >> j & 1) != 0,
                     c->out + target + moved(c, no_offsets(), 2, j).of[OUT], value);
          }
        }
      }
    }
  }
}
