// The sums of a stencil. A thread adds one block of SUMMED values along RUN_DIM. Its loop is
// unrolled, so they share their loads and the work on borders.

#undef INPUT
#define INPUT(k, t, z, y, x, channel) c->in##k[near(c, point, i, t, z, y, x, channel).of[k]]

INLINE Offsets near(const Context* c, Point point, int i, int t, int z, int y, int x, int channel) {
  int steps[5] = {t, z, y, x, channel};
  steps[RUN_DIM] += i;
  Offsets at = origin(c);
  UNROLL for (int dim = 0; dim < 5; ++dim) {
    at = moved(c, at, dim, in_domain(c, dim, point.along[dim] + steps[dim]));
  }
  return at;
}

INLINE Out evaluate(const Context* c, Point point, int i) {
  const Offsets at = near(c, point, i, 0, 0, 0, 0, 0);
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
