// The stencil pattern. Away from the border a thread's run is unrolled, so that its samples share
// their loads; the caches serve the rest.

#undef INPUT
#define INPUT(k, t, z, y, x, channel) \
  c->in##k[neighbour(c, point, at, folds, t, z, y, x, channel).of[k]]

INLINE Offsets neighbour(const Context* c, Point point, Offsets at, int folds, int t, int z, int y,
                         int x, int channel) {
  const int steps[5] = {t, z, y, x, channel};
  UNROLL for (int dim = 0; dim < 5; ++dim) {
    const Position own = point.along[dim];
    const int is_plain = !folds || steps[dim] == 0;
    at = moved(
        c, at, dim,
        is_plain ? steps[dim] : in_domain(c, dim, own + steps[dim]) - own - NUMBER(offset[dim]));
  }
  return at;
}

// Several results are the channels of one pixel.
typedef struct {
  Out channels[RESULTS];
} Pixel;

INLINE Pixel evaluate(const Context* c, Point point, Offsets at, int folds) {
  Pixel pixel;
  Out* const results = pixel.channels;
  LOAD_PROGRAM;
  return pixel;
}

INLINE void put(const Context* c, Offsets to, Pixel pixel) {
  UNROLL for (int k = 0; k < RESULTS; ++k) c->out[to.of[OUT] + k] = pixel.channels[k];
}

KERNEL {
  BEGIN(c);
  Point point = first_point(c);
  if (!is_in_output(c, point)) return;
  const Offsets to = output_offsets(c, point);
  Offsets from = to;
  int is_interior = point.along[RUN_DIM] + RUN <= NUMBER(extent[RUN_DIM]);
  UNROLL for (int dim = 0; dim < 5; ++dim) {
    from = moved(c, from, dim, NUMBER(offset[dim]));
    const Position first = point.along[dim] + NUMBER(offset[dim]);
    const Position last = first + (dim == RUN_DIM ? RUN - 1 : 0);
    if (REACH(dim) > 0)
      is_interior &= first >= REACH(dim) && last + REACH(dim) < NUMBER(domain[dim]);
  }

  if (is_interior) {
    Pixel results[RUN];
    UNROLL for (int i = 0; i < RUN; ++i) results[i] =
        evaluate(c, point, moved(c, from, RUN_DIM, i), 0);
    UNROLL for (int i = 0; i < RUN; ++i) put(c, moved(c, to, RUN_DIM, i), results[i]);
    return;
  }
  NO_UNROLL for (int i = 0; i < RUN && is_in_output(c, point); ++i, ++point.along[RUN_DIM]) {
    put(c, moved(c, to, RUN_DIM, i), evaluate(c, point, moved(c, from, RUN_DIM, i), 1));
  }
}
