// The rank pattern for small windows, by a NETWORK that the host writes for the footprint. A block
// stages a tile with its halo, and a thread runs the network for GROUP_Z by GROUP_Y outputs.
// Unless IS_STAGED, the footprint is too thinly spread for that, and keys come from global memory.
//
// The tile is TILE_X samples by PLANES by PACK times ROWS. The box around the window has SIZE_Z,
// SIZE_Y and SIZE_X, and its corner is `first_z`, `first_y` and `first_x` from its own sample.

#define WIDE (TILE_X + (SIZE_X - 1) * CHANNELS)
#define BATCHES ((ROWS + SIZE_Y - 1 + FETCHED - 1) / FETCHED)
#define TALL (BATCHES * FETCHED)
#define DEEP (PLANES + SIZE_Z - 1)

typedef struct {
  Offsets volume;
  Position plane, y, sample;
} Tile;

#if IS_STAGED
// With PACK 2, a word holds two short keys that lie ROWS apart.
INLINE void stage_tile(const Context* c, Tile tile, LOCAL Work* cells) {
  NO_UNROLL for (u32 job = THREAD; job < DEEP * BATCHES * WIDE; job += THREADS) {
    const int place = job % WIDE, row = job / WIDE % BATCHES * FETCHED,
              plane = job / WIDE / BATCHES;
    Position x = tile.sample + place;
    const int channel = (int)take_digit(&x, CHANNELS);
    const Column column = column_at(c, tile.volume, tile.plane + plane + NUMBER(first_z),
                                    x + NUMBER(first_x), channel);
    const Position y = tile.y + row + NUMBER(first_y);
    Samples samples[PACK][FETCHED];
    UNROLL for (int part = 0; part < PACK; ++part)
        fetch_rows(c, column, y + part * ROWS, samples[part]);
    UNROLL for (int k = 0; k < FETCHED; ++k) {
      Work word = 0;
      UNROLL for (int part = 0; part < PACK; ++part) {
        word += row_value(c, column, y + part * ROWS + k, samples[part][k]) << part * KEY_BITS;
      }
      cells[(plane * TALL + row + k) * WIDE + place] = word;
    }
  }
}
#else
INLINE Work fetch_word(const Context* c, Offsets volume, Position plane, Position y, Position x,
                       int channel) {
  const Column column = column_at(c, volume, plane + NUMBER(first_z), x + NUMBER(first_x), channel);
  Work word = 0;
  UNROLL for (int part = 0; part < PACK; ++part) {
    const Position row = y + NUMBER(first_y) + part * ROWS;
    word += row_value(c, column, row, fetch_row(c, column, row)) << part * KEY_BITS;
  }
  return word;
}
#endif

// `planes` and `rows` are how many the output has from `to` on.
INLINE void store_word(const Context* c, Offsets to, int planes, int rows, int z, int y,
                       Work word) {
  UNROLL for (int part = 0; part < PACK; ++part) {
    const Work key = key_in(word, part);
    store_sample(c, (GROUP_Z == 1 || z < planes) && y + part * ROWS < rows,
                 moved(c, moved(c, to, 1, z), 2, y + part * ROWS), &key);
  }
}

#if IS_STAGED
#define KEY(v, dz, dy, dx) \
  const Keys v = cells[((plane + dz) * TALL + row + dy) * WIDE + place + dx * CHANNELS];
#else
#define KEY(v, dz, dy, dx) \
  const Keys v =           \
      fetch_word(c, tile.volume, tile.plane + plane + dz, tile.y + row + dy, x + dx, channel);
#endif
#define LOWER(v, a, b) const Keys v = lower(a, b);
#define HIGHER(v, a, b) const Keys v = higher(a, b);
#define RESULT(v, z, y) store_word(c, to, planes, rows, z, y, v);

KERNEL {
  BEGIN(c);
  Position block = (Position)BLOCK;
  Tile tile;
  tile.sample = take_digit(&block, NUMBER(tiles_x)) * TILE_X;
  tile.y = take_digit(&block, NUMBER(tiles_y)) * (PACK * ROWS);
  tile.plane = take_digit(&block, NUMBER(tiles_z)) * PLANES;
  tile.volume = block_volume(c, block);
#if IS_STAGED
  LOCAL_MEMORY(Work, cells);
  stage_tile(c, tile, cells);
  BARRIER();
#endif

  NO_UNROLL for (u32 job = THREAD; job < PLANES / GROUP_Z * (ROWS / GROUP_Y) * TILE_X;
                 job += THREADS) {
    const int place = job % TILE_X, row = job / TILE_X % (ROWS / GROUP_Y) * GROUP_Y;
    const int plane = job / TILE_X / (ROWS / GROUP_Y) * GROUP_Z;
    Position x = tile.sample + place;
    const int channel = (int)take_digit(&x, CHANNELS);
    const int planes = (int)MIN(NUMBER(extent[1]) - tile.plane - plane, GROUP_Z);
    const int rows = (int)MIN(NUMBER(extent[2]) - tile.y - row, PACK * ROWS);
    if (x >= NUMBER(extent[3]) || planes <= 0 || rows <= 0) continue;
    Offsets to = moved(c, moved(c, tile.volume, 1, tile.plane + plane), 2, tile.y + row);
    to = moved(c, moved(c, to, 3, x), 4, channel);
    NETWORK
  }
}
