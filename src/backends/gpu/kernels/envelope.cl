// The largest sum of a sample and a height, for each of the `tap_count` taps. `offsets` has four
// numbers for each, and `table` its height. They reach only along the dimensions in REACHES.

KERNEL {
  BEGIN(c);
  const Point point = first_point(c);
  if (!is_in_output(c, point)) return;
  Offsets line = moved(c, origin(c), 4, point.along[4]);
  UNROLL for (int dim = 0; dim < 4; ++dim) {
    if (!REACHES(dim)) line = moved(c, line, dim, point.along[dim] + NUMBER(offset[dim]));
  }

  Work most = 0;
  for (Position tap = 0; tap < NUMBER(tap_count); ++tap) {
    Offsets at = line;
    int is_outside = 0;
    UNROLL for (int dim = 0; dim < 4; ++dim) {
      if (!REACHES(dim)) continue;
      const Position position = in_domain(c, dim, point.along[dim] + c->offsets[4 * tap + dim]);
      is_outside |= IS_OUTSIDE(position);
      at = moved(c, at, dim, IS_OUTSIDE(position) ? 0 : position);
    }
    const Work inside = loaded(c, fetch_loads(c, at));
    const Work sum = (is_outside ? OUTSIDE : inside) + table[tap];
    if (tap == 0 || sum > most || sum != sum) most = sum;
  }
  const Offsets to = output_offsets(c, point);
  c->out[to.of[OUT]] = store_hook(c, fetch_stores(c, to), &most);
}
