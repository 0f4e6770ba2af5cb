// Resampling. A thread takes the same sample of COLUMNS neighbouring rows through a slab of planes.
// Neighbouring threads take a run of channels, and then go along x.

KERNEL {
  BEGIN(c);
  Position block = (Position)BLOCK;
  Position number = take_digit(&block, NUMBER(tiles)) * THREADS + THREAD;
  const Position first_z = take_digit(&block, NUMBER(slabs)) * NUMBER(slab);
  const Position end_z = MIN(first_z + NUMBER(slab), NUMBER(extent[Z_DIM]));
  Position channel = HAS_CHANNELS ? take_digit(&number, NUMBER(channel_run)) : 0;
  const Position own_x = take_digit(&number, NUMBER(extent[X_DIM]));
  if (HAS_CHANNELS) channel += take_digit(&number, NUMBER(channel_runs)) * NUMBER(channel_run);
  const Position first_y = number * COLUMNS;
  const Position rows = NUMBER(extent[Y_DIM]) - first_y;
  if (rows <= 0 || channel >= NUMBER(extent[C_DIM])) return;

  const Offsets base = moved(c, moved(c, origin(c), T_DIM, block), C_DIM, channel);
  const Window x = window_at(c, X_DIM, own_x);
  Column columns[COLUMNS];
  UNROLL for (int n = 0; n < COLUMNS; ++n) {
    columns[n] = column_at(c, base, first_y + MIN(n, rows - 1), &x);
  }
  Offsets target = moved(c, moved(c, moved(c, base, Z_DIM, first_z), Y_DIM, first_y), X_DIM, own_x);
  Position end = -1;
  NO_UNROLL for (Position own_z = first_z; own_z < end_z; ++own_z) {
    const Window z = window_at(c, Z_DIM, own_z);
    advance(c, columns, &x, z.first, &end);
    UNROLL for (int n = 0; n < COLUMNS; ++n) {
      const int is_outside = HAS_OUTSIDE && (z.is_outside | columns[n].y.is_outside | x.is_outside);
      const Work result = is_outside ? OUTSIDE : weigh(Z_DIM, &z, columns[n].planes);
      const Offsets at = moved(c, target, Y_DIM, MIN(n, rows - 1));
      store_if(n < rows, c->out + at.of[OUT], store_hook(c, fetch_stores(c, at), &result));
    }
    target = moved(c, target, Z_DIM, 1);
  }
}
