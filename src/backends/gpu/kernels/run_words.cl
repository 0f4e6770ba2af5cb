// What the kernels of connected components share (see shared/links.hpp). A thread has a word of
// 32 samples of a row, and a block a *region* of THREADS words of one frame. A region numbers its
// runs from its own multiple of `capacity`, so they are in raster order; one that enters it starts
// anew. The dimensions are c, t, z, y and x.

typedef u32 Bits;

typedef struct {
  Position frame;
  Position in_frame;
  Position index;  // Among the words of all frames.
  int exists;
} Word;

INLINE Word own_word(const Context* c) {
  Word word;
  word.frame = (Position)BLOCK;
  word.in_frame = take_digit(&word.frame, NUMBER(regions)) * THREADS + THREAD;
  word.index = word.frame * NUMBER(words) + word.in_frame;
  word.exists = word.in_frame < NUMBER(words);
  return word;
}

#define FIRST_NODE ((u32)BLOCK * (u32)c->a->capacity)

INLINE Position frame_length(const Context* c, int dim) {
  if (dim == 0) return 1;
  return dim == 1   ? NUMBER(frame_t)
         : dim == 2 ? NUMBER(frame_z)
         : dim == 3 ? NUMBER(frame_y)
                    : NUMBER(frame_x);
}

typedef struct {
  Position along[5];
} Point;

// Where a word's first sample lies in its frame.
INLINE Point point_in_frame(const Context* c, Word word) {
  Point point;
  point.along[4] = 32 * take_digit(&word.in_frame, NUMBER(row_words));
  point.along[3] = take_digit(&word.in_frame, NUMBER(frame_y));
  point.along[2] =
      NUMBER(frame_t) > 1 ? take_digit(&word.in_frame, NUMBER(frame_z)) : word.in_frame;
  point.along[1] = NUMBER(frame_t) > 1 ? word.in_frame : 0;
  point.along[0] = 0;
  return point;
}

INLINE Point point_in_domain(const Context* c, Word word, Point point) {
  Position frame = NUMBER(first_frame) + word.frame;
  UNROLL for (int dim = 4; dim >= 0; --dim) {
    if (frame > 0 && frame_length(c, dim) == 1)
      point.along[dim] = take_digit(&frame, NUMBER(domain[dim]));
  }
  return point;
}

// The sum of the values of the threads before this one, through THREADS + 32 cells.
INLINE u32 sum_before(LOCAL u32* cells, u32 value) {
  cells[THREAD] = value;
  BARRIER();
  if (THREAD < 32) {
    u32 sum = 0;
    UNROLL for (int k = 0; k < THREADS / 32; ++k) {
      const u32 own = cells[THREAD * (THREADS / 32) + k];
      cells[THREAD * (THREADS / 32) + k] = sum;
      sum += own;
    }
    cells[THREADS + THREAD] = sum;
  }
  BARRIER();
  u32 sum = cells[THREAD];
  for (int k = 0; k < THREAD / (THREADS / 32); ++k) sum += cells[THREADS + k];
  return sum;
}
