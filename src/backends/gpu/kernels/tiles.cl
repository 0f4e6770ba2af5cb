// Threads laid over the output for patterns that read their neighbours straight from global memory.
// The dimensions are t, z, y, x and c. A block covers TILE_X samples of a row, channels included,
// in TILE_Y rows, and each thread takes RUN samples along the dimension RUN_DIM, which is z or y.

#define TILE_Y (THREADS / TILE_X)

typedef struct {
  Position along[5];
} Point;

// The thread's first sample of the output; it may lie past the end.
INLINE Point first_point(const Context* c) {
  Position block = (Position)BLOCK;
  Point point;
  point.along[3] = take_digit(&block, NUMBER(tiles_x)) * TILE_X + THREAD % TILE_X;
  point.along[4] = HAS_CHANNELS ? take_digit(&point.along[3], NUMBER(extent[4])) : 0;
  point.along[2] = take_digit(&block, NUMBER(tiles_y)) * TILE_Y + THREAD / TILE_X;
  point.along[1] = take_digit(&block, NUMBER(tiles_z));
  point.along[0] = block;
  point.along[RUN_DIM] *= RUN;
  return point;
}

INLINE int is_in_output(const Context* c, Point point) {
  int inside = 1;
  UNROLL for (int dim = 1; dim < 4; ++dim) inside &= point.along[dim] < NUMBER(extent[dim]);
  return inside;
}

INLINE Offsets output_offsets(const Context* c, Point point) {
  Offsets at = origin(c);
  UNROLL for (int dim = 0; dim < 5; ++dim) at = moved(c, at, dim, point.along[dim]);
  return at;
}
