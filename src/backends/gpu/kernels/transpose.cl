// A map whose inputs run along dimension ACROSS in memory, where the output runs along the last
// one. A block reads a square of SIDE x SIDE one way, and writes it from local memory the other.

#define LAST (DIMS - 1)
#define TURNS (SIDE * SIDE / THREADS)

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(Out, square);
  Position block = (Position)BLOCK;
  const Position first_across = take_digit(&block, NUMBER(squares_across)) * SIDE;
  const Position first_last = take_digit(&block, NUMBER(squares_last)) * SIDE;
  Offsets corner = moved(c, moved(c, origin(c), ACROSS, first_across), LAST, first_last);
  UNROLL for (int dim = LAST - 1; dim >= 0; --dim) {
    if (dim != ACROSS) corner = moved(c, corner, dim, take_digit(&block, NUMBER(extent[dim])));
  }
  const int across = (int)MIN(NUMBER(extent[ACROSS]) - first_across, SIDE);
  const int last = (int)MIN(NUMBER(extent[LAST]) - first_last, SIDE);

  // Threads past an edge read the edge again, so that no load waits for a branch.
  const int lane = THREAD % SIDE;
  const Offsets column = moved(c, corner, ACROSS, MIN(lane, across - 1));
  UNROLL for (int turn = 0; turn < TURNS; ++turn) {
    const int row = turn * (THREADS / SIDE) + THREAD / SIDE;
    const Offsets at = moved(c, column, LAST, MIN(row, last - 1));
    Work result;
    load_hook(c, fetch_loads(c, at), at, &result);
    square[row * PITCH + lane] = result;
  }
  BARRIER();
  UNROLL for (int turn = 0; turn < TURNS; ++turn) {
    const int row = turn * (THREADS / SIDE) + THREAD / SIDE;
    const Offsets at = moved(c, moved(c, corner, ACROSS, row), LAST, lane);
    if (row < across && lane < last) c->out[at.of[OUT]] = square[lane * PITCH + row];
  }
}
