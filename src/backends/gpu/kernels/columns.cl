// Threads that each fetch a column of a plane, FETCHED rows at a time. Along a row they count
// samples: pixels of CHANNELS each. Further channels are left to other blocks.
//
// The dimensions are: a batch, the planes, y, x and c.

typedef struct {
  Offsets top;
  int is_outside;
} Column;

// The first of the block's channels in its batch. These are the highest digits of its number.
INLINE Offsets block_volume(const Context* c, Position block) {
  const Position channels = take_digit(&block, NUMBER(extent[4]) / CHANNELS);
  return moved(c, moved(c, origin(c), 4, channels * CHANNELS), 0, block);
}

// `plane` and `x` are positions of the output, and may lie past its edges.
INLINE Column column_at(const Context* c, Offsets volume, Position plane, Position x, int channel) {
  plane = in_domain(c, 1, plane);
  x = in_domain(c, 3, x);
  const Column column = {
      moved(c, moved(c, moved(c, volume, 1, MAX(plane, 0)), 3, MAX(x, 0)), 4, channel),
      IS_OUTSIDE(plane) || IS_OUTSIDE(x)};
  return column;
}

INLINE Samples fetch_row(const Context* c, Column column, Position y) {
  const Position row = in_domain(c, 2, y);
  return fetch_loads(c, moved(c, column.top, 2, BORDER == 4 ? MAX(row, 0) : row));
}

INLINE void fetch_rows(const Context* c, Column column, Position y, Samples* samples) {
  const Position first = y + NUMBER(offset[2]);
  if (first >= 0 && first + FETCHED <= NUMBER(domain[2])) {
    const Offsets at = moved(c, column.top, 2, first);
    UNROLL for (int k = 0; k < FETCHED; ++k) samples[k] = fetch_loads(c, moved(c, at, 2, k));
  } else {
    UNROLL for (int k = 0; k < FETCHED; ++k) samples[k] = fetch_row(c, column, y + k);
  }
}

// What the pattern takes in at row `y`, for which `samples` were fetched.
INLINE Work row_value(const Context* c, Column column, Position y, Samples samples) {
  return column.is_outside || IS_OUTSIDE(in_domain(c, 2, y)) ? OUTSIDE : loaded(c, samples);
}

// `results` has a value for each term.
INLINE void store_sample(const Context* c, int is_due, Offsets to, const Work* results) {
  Samples others = {0};
  if (is_due) others = fetch_stores(c, to);
  store_if(is_due, c->out + to.of[OUT], store_hook(c, others, results));
}
