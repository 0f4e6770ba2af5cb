// The sums of a stencil. A thread adds one block of SUMMED values along RUN_DIM. Its loop is
// unrolled, so they share their loads and the work on borders.

#undef INPUT
#define INPUT(k, t, z, y, x, channel) \
  c->in##k[near(c, point, STEADY(k), i, t, z, y, x, channel).of[k]]

// RUN_DIM comes last, as all else is the same throughout the loop.
INLINE Offsets near(const Context* c, Point point, int is_steady, int i, int t, int z, int y, int x,
                    int channel) {
  const int steps[5] = {t, z, y, x, channel};
  Offsets at = origin(c);
  UNROLL for (int dim = 0; dim < 5; ++dim) {
    if (dim == RUN_DIM || (is_steady && dim % 4 != 0)) continue;
    at = moved(c, at, dim, in_domain(c, dim, point.along[dim] + steps[dim]));
  }
  const Position position = in_domain(c, RUN_DIM, point.along[RUN_DIM] + (i + steps[RUN_DIM]));
  return is_steady ? at : moved(c, at, RUN_DIM, position);
}

INLINE Out evaluate(const Context* c, Point point, int i) {
  const Offsets at = near(c, point, 0, i, 0, 0, 0, 0, 0);
  Out results[1];
  LOAD_PROGRAM;
  return results[0];
}

KERNEL {
  BEGIN(c);
  Point point = first_point(c);
  if (!is_in_output(c, point)) return;
  const Position target = output_offsets(c, point).of[OUT];
  point.along[RUN_DIM] *= SUMMED;
  const Position count = NUMBER(domain[RUN_DIM]) - NUMBER(offset[RUN_DIM]) - point.along[RUN_DIM];
  Out sum = 0;
  UNROLL for (int i = 0; i < SUMMED; ++i) {
    const Out value = evaluate(c, point, i);
    sum += i < count ? value : 0;
  }
  c->out[target] = sum;
}
