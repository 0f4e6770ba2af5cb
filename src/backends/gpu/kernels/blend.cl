// The blend operator, on tiles.cl with runs along y. `weights` holds the scale and the origin for
// each of t, z, y and x, and SEVERAL(dim) says whether t or z has more than one cell.

// Offsets in the table of the two cells around a voxel.
typedef struct {
  Position lower, upper;
  f32 weight;
} Between;

INLINE Between between(const Context* c, int dim, Position position, Position cells,
                       Position stride) {
  const f32 unbounded = (f32)position * c->a->weights[2 * dim] + c->a->weights[2 * dim + 1];
  const f32 place = MAX(unbounded, 0.0f);
  const Position lower = MIN((Position)place, cells - 1);
  const Between result = {lower * stride, MIN(lower + 1, cells - 1) * stride, place - (f32)lower};
  return result;
}
#define BETWEEN(dim, axis, position) \
  between(c, dim, NUMBER(first_##axis) + (position), NUMBER(cells_##axis), NUMBER(cell_##axis))

INLINE f32 mixed(f32 a, f32 b, f32 weight) { return a + weight * (b - a); }

INLINE f32 along_t(const Context* c, Position at, Between t) {
  const f32 lower = c->entries[at + t.lower];
  return SEVERAL(0) ? mixed(lower, c->entries[at + t.upper], t.weight) : lower;
}

INLINE f32 along_z(const Context* c, Position at, Between t, Between z) {
  const f32 lower = along_t(c, at + z.lower, t);
  return SEVERAL(1) ? mixed(lower, along_t(c, at + z.upper, t), z.weight) : lower;
}

INLINE f32 along_y(const Context* c, Position at, Between t, Between z, Between y) {
  return mixed(along_z(c, at + y.lower, t, z), along_z(c, at + y.upper, t, z), y.weight);
}

KERNEL {
  BEGIN(c);
  const Point point = first_point(c);
  if (!is_in_output(c, point)) return;
  const Between t = BETWEEN(0, t, point.along[0]);
  const Between z = BETWEEN(1, z, point.along[1]);
  const Between x = BETWEEN(3, x, point.along[3]);
  const Position group = NUMBER(table_start) + point.along[0] * NUMBER(group_t) +
                         point.along[1] * NUMBER(group_z) + point.along[4] * NUMBER(group_c);
  const Offsets first = output_offsets(c, point);
  const Position last_step = NUMBER(extent[2]) - 1 - point.along[2];

  Work positions[RUN];
  UNROLL for (int i = 0; i < RUN; ++i) {
    positions[i] = loaded(c, fetch_loads(c, moved(c, first, 2, MIN(i, last_step))));
  }
  UNROLL for (int i = 0; i < RUN; ++i) {
    const Between y = BETWEEN(2, y, point.along[2] + i);
    const Position position = (Position)MIN(MAX(positions[i], 0.0f), (f32)NUMBER(last_entry));
    const Position at = group + position * NUMBER(entry_stride);
    const Work result =
        mixed(along_y(c, at + x.lower, t, z, y), along_y(c, at + x.upper, t, z, y), x.weight);
    const Offsets to = moved(c, first, 2, MIN(i, last_step));
    store_if(i <= last_step, c->out + to.of[OUT], store_hook(c, fetch_stores(c, to), &result));
  }
}
