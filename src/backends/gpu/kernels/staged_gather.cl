// The gather pattern for many taps along straight lines. A block copies all that its tile reads,
// with the border applied, into a stage of STAGE(k) voxels along each axis.

// The least first tap of the block, counted from the start of the source's part. It is one of a
// corner, and matters only if it is near.
INLINE Position least_tap(const Context* c, int k, Real3 index) {
  const int own[3] = {THREAD % TILE_X, THREAD / TILE_X, 0};
  const int last[3] = {TILE_X - 1, TILE_Y - 1, 0};
  UNROLL for (int j = 0; j < 3; ++j) {
    const int run = j == 3 - RUN_DIM ? RUN : 1;
    index.along[j] += (MAP(k, j) < 0 ? (last[j] + 1) * run - 1 : 0) - own[j] * run;
  }
  const f64 least = position_of(c, index, no_offsets(), 0).along[k] + (TAPS(k) == 1 ? 0.5 : 0);
  return (Position)floor(MIN(MAX(least, -0x1p21), 0x1p21)) - OF_AXIS(first, k) - (TAPS(k) - 1) / 2;
}

INLINE Position folded_offset(const Context* c, int k, Position tap) {
  return fold_tap(tap, OF_AXIS(length, k), TAP_BORDER(k)) * STRIDE(k);
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(Real, stage);
  const Point point = first_point(c);
  const Real3 index = index_of(c, point);
  Position least[3];
  int is_near = 1;
  UNROLL for (int k = 0; k < 3; ++k) {
    least[k] = least_tap(c, k, index);
    is_near &= least[k] > -STAGE(k) && least[k] < OF_AXIS(length, k);
  }

  NO_UNROLL for (int cell = THREAD; is_near && cell < STAGE(0) * STAGE(1); cell += THREADS) {
    const int x = cell % STAGE(0), y = cell / STAGE(0);
    const Position column =
        base_of(c, point) + folded_offset(c, 0, least[0] + x) + folded_offset(c, 1, least[1] + y);
    LOCAL Real* const to = stage + cell;
    if (least[2] >= 0 && least[2] + STAGE(2) <= OF_AXIS(length, 2)) {
      Real samples[STAGE(2)];
      UNROLL for (int z = 0; z < STAGE(2); ++z) samples[z] =
          source[column + (least[2] + z) * STRIDE(2)];
      UNROLL for (int z = 0; z < STAGE(2); ++z) to[z * STEP(2)] = samples[z];
    } else {
      for (int z = 0; z < STAGE(2); ++z)
        to[z * STEP(2)] = source[column + folded_offset(c, 2, least[2] + z)];
    }
  }
  BARRIER();

  if (!is_in_output(c, point)) return;
  const Offsets at = output_offsets(c, point);
  NO_UNROLL for (int i = 0; i < MIN(NUMBER(extent[RUN_DIM]) - point.along[RUN_DIM], RUN); ++i) {
    Place place = any_place(c, position_of(c, index, at, i));
    UNROLL for (int k = 0; k < 3; ++k) place.first[k] -= least[k];
    put(c, at, i, place.is_valid ? value_at(c, stage, 0, place, 1) : OUTSIDE);
  }
}
