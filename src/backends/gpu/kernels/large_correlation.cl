// Dense correlation with a box of any size. A block owns a tile of one plane, and a thread ROWS
// outputs of one column. The box is taken in pieces, and the samples under each are staged in local
// memory. A piece is several whole columns of the box, or BAND places of a taller one.
//
// The dimensions are t, z, y, x and c. `table` has the columns in turn, each of `height` weights,
// in chunks of CHUNK that are padded to whole quads. Unless the box HAS_ZEROS, the first SURE_TAPS
// of every chunk are not zero.

#define TILE_Y (THREADS / TILE_X * ROWS)
#define COLUMN (THREAD % TILE_X)
#define ROW (THREAD / TILE_X * ROWS)
#define QUADS ((CHUNK + 3) / 4)
// How many rows the block stages at once.
#define LAYERS (THREADS / PITCH)

typedef struct {
  Work v[4];
} ALIGNED(16) Quad;

INLINE void stage(const Context* c, Offsets channel, Position t, Position z, Position y, Position x,
                  LOCAL Work* cells) {
  if (THREAD >= LAYERS * PITCH) return;
  // Not in the caller: PoCL 5 miscompiles these branches where every thread takes them.
  const Position time = in_domain(c, 0, t), depth = in_domain(c, 1, z);
  const int is_outside = IS_OUTSIDE(time) || IS_OUTSIDE(depth);
  const Offsets plane = moved(c, moved(c, channel, 0, MAX(time, 0)), 1, MAX(depth, 0));
  const Position column = in_domain(c, 3, x + THREAD % PITCH);
  const Offsets top = moved(c, plane, 3, MAX(column, 0));
  _Pragma("unroll 8") for (int i = THREAD / PITCH; i < TILE_Y + BAND; i += LAYERS) {
    const Position row = in_domain(c, 2, y + i);
    const Work value = loaded(c, fetch_loads(c, moved(c, top, 2, MAX(row, 0))));
    cells[i * PITCH + THREAD % PITCH] =
        is_outside || IS_OUTSIDE(column) || IS_OUTSIDE(row) ? OUTSIDE : value;
  }
}

INLINE void add_chunk(LOCAL const Work* top, GLOBAL const Quad* weights, Work* sums) {
  Work cells[ROWS + CHUNK - 1];
  UNROLL for (int i = 0; i < ROWS + CHUNK - 1; ++i) cells[i] = top[i * PITCH];
  Quad quads[QUADS];
  UNROLL for (int q = 0; q < QUADS; ++q) quads[q] = weights[q];
  UNROLL for (int k = 0; k < CHUNK; ++k) {
    const Work weight = quads[k / 4].v[k % 4];
    if ((HAS_ZEROS || k >= SURE_TAPS) && weight == 0) continue;
    UNROLL for (int i = 0; i < ROWS; ++i) sums[i] = WORK_FMA(weight, cells[i + k], sums[i]);
  }
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(Work, cells);
  Position block = (Position)BLOCK;
  const Offsets channel = moved(c, origin(c), 4, take_digit(&block, NUMBER(extent[4])));
  const Position x = take_digit(&block, NUMBER(tiles_x)) * TILE_X;
  const Position y = take_digit(&block, NUMBER(tiles_y)) * TILE_Y;
  const Position z = take_digit(&block, NUMBER(extent[1]));
  const Position t = block;

  Work sums[ROWS];
  UNROLL for (int i = 0; i < ROWS; ++i) sums[i] = 0;
  const int height = (int)NUMBER(height), width = (int)NUMBER(width);
  const int together = height <= BAND ? PITCH - TILE_X + 1 : 1;
  const int bands = (height + BAND - 1) / BAND, groups = (width + together - 1) / together;
  NO_UNROLL for (Position piece = 0; piece < NUMBER(times) * NUMBER(depth) * groups * bands;
                 ++piece) {
    Position rest = piece;
    const int first_y = (int)take_digit(&rest, bands) * BAND;
    const int first_x = (int)take_digit(&rest, groups) * together;
    GLOBAL const Quad* weights =
        (GLOBAL const Quad*)table + ((rest * width + first_x) * height + first_y) / CHUNK * QUADS;
    const Position first_z = take_digit(&rest, NUMBER(depth));
    BARRIER();
    stage(c, channel, t - NUMBER(before_t) + rest, z - NUMBER(before_z) + first_z,
          y - NUMBER(before_y) + first_y, x - NUMBER(before_x) + first_x, cells);
    BARRIER();
    NO_UNROLL for (int i = 0; i < MIN(together, width - first_x); ++i) {
      NO_UNROLL for (int j = 0; j < MIN(BAND, height - first_y); j += CHUNK) {
        add_chunk(cells + (ROW + j) * PITCH + COLUMN + i, weights, sums);
        weights += QUADS;
      }
    }
  }

  if (x + COLUMN >= NUMBER(extent[3])) return;
  const Offsets top = moved(c, moved(c, moved(c, channel, 0, t), 1, z), 3, x + COLUMN);
  UNROLL for (int i = 0; i < ROWS; ++i) {
    if (y + ROW + i >= NUMBER(extent[2])) continue;
    const Offsets to = moved(c, top, 2, y + ROW + i);
    c->out[to.of[OUT]] = store_hook(c, fetch_stores(c, to), sums + i);
  }
}
