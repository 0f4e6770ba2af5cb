// The line pattern with short windows within planes. A block walks down a strip of TILE_X pixels,
// FETCHED rows at a time. They are filtered along x from one local array into another, in which
// each channel has its own rows, and then along y in the registers of the thread that has the
// column.

// The batches before the first output, which fill the windows along y.
#define LEAD ((2 * RY + FETCHED - 1) / FETCHED * FETCHED)
#define HELD_ROWS (2 * RY + FETCHED)

// Takes in a batch of rows of one column, after the last 2 * RY of those before.
INLINE void hold_rows(LOCAL const Work* filtered, Work* held) {
  UNROLL for (int k = 0; k < X_FILTERS * HELD_ROWS; ++k) {
    const int f = k / HELD_ROWS, row = k % HELD_ROWS - 2 * RY;
    held[k] = row < 0 ? held[k + FETCHED] : filtered[(f * TALL + row * CHANNELS) * FILTERED_PITCH];
  }
}

// Stores the first `rows` results of the batch.
INLINE void finish_rows(const Context* c, const Work* held, Offsets to, int rows) {
  Work columns[Y_FILTERS * FETCHED];
  UNROLL for (int f = FIRST_Y; f < FIRST_Z; ++f) {
    filter_run(c, f, FETCHED, RY, held + PARENT(f) * HELD_ROWS, columns + (f - FIRST_Y) * FETCHED);
  }
  UNROLL for (int row = 0; row < FETCHED; ++row) {
    Work results[TERMS];
    UNROLL for (int term = 0; term < TERMS; ++term) {
      results[term] = columns[(PARENT(FIRST_Z + term) - FIRST_Y) * FETCHED + row];
    }
    store_sample(c, row < rows, moved(c, to, 2, row), results);
  }
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(Work, staged);
  LOCAL Work* const filtered = staged + TALL * PITCH;
  const int pixel = THREAD / CHANNELS, channel = THREAD % CHANNELS;
  Position block = (Position)BLOCK;
  const Position x = take_digit(&block, NUMBER(tiles_x)) * TILE_X + pixel;
  const Position first = take_digit(&block, NUMBER(slabs)) * NUMBER(slab_rows);
  const Position end = MIN(first + NUMBER(slab_rows), NUMBER(extent[2]));
  const Position plane = take_digit(&block, NUMBER(extent[1]));
  const Offsets volume = block_volume(c, block);
  const Column column = column_at(c, volume, plane, x - RX, channel);
  const Offsets target = moved(c, moved(c, moved(c, volume, 1, plane), 3, x), 4, channel);
  const int stages = pixel < TILE_X + 2 * RX, stores = pixel < TILE_X && x < NUMBER(extent[3]);

  Work held[X_FILTERS * HELD_ROWS];
  UNROLL for (int k = 0; k < X_FILTERS * HELD_ROWS; ++k) held[k] = 0;
  Samples fetched[FETCHED];
  if (stages) fetch_rows(c, column, first - LEAD + RY, fetched);
  NO_UNROLL for (Position y = first - LEAD; y < end; y += FETCHED) {
    if (stages) {
      UNROLL for (int k = 0; k < FETCHED; ++k) {
        staged[(k * CHANNELS + channel) * PITCH + pixel] =
            row_value(c, column, y + RY + k, fetched[k]);
      }
      if (y + FETCHED < end) fetch_rows(c, column, y + RY + FETCHED, fetched);
    }
    BARRIER();
    filter_x(c, staged, filtered);
    BARRIER();
    if (stores) {
      hold_rows(filtered + channel * FILTERED_PITCH + pixel, held);
      if (y >= first) finish_rows(c, held, moved(c, target, 2, y), (int)MIN(end - y, FETCHED));
    }
  }
}
