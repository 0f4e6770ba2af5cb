// Resampling that keeps only the strongest channel's number. LANES neighbouring threads share the
// channels of PLANES voxels along z, and each takes COLUMNS channels at a time.

INLINE int beats(Work value, Work best) { return !(value <= best) && best == best; }

KERNEL {
  BEGIN(c);
  const int lane = THREAD % LANES;
  Position block = (Position)BLOCK;
  Position number = take_digit(&block, NUMBER(tiles)) * (THREADS / LANES) + THREAD / LANES;
  const Position first_z = take_digit(&block, NUMBER(slabs)) * PLANES;
  const Position planes = NUMBER(extent[Z_DIM]) - first_z;
  const Position own_x = take_digit(&number, NUMBER(extent[X_DIM]));
  const Position own_y = MIN(number, NUMBER(extent[Y_DIM]) - 1);
  const Position last_channel = NUMBER(domain[C_DIM]) - 1;

  const Offsets base = moved(c, origin(c), T_DIM, block);
  const Window x = window_at(c, X_DIM, own_x);
  const Column column = column_at(c, base, own_y, &x);
  Window z[PLANES];
  Work best[PLANES];
  int winners[PLANES];
  UNROLL for (int p = 0; p < PLANES; ++p) {
    z[p] = window_at(c, Z_DIM, first_z + MIN(p, planes - 1));
    best[p] = -f32_of_bits(0x7f800000);
    winners[p] = lane;
  }
  NO_UNROLL for (Position first = lane; first <= last_channel; first += COLUMNS * LANES) {
    Column columns[COLUMNS];
    int channels[COLUMNS];
    UNROLL for (int n = 0; n < COLUMNS; ++n) {
      channels[n] = (int)MIN(first + n * LANES, last_channel);
      columns[n] = column;
      columns[n].corner = moved(c, column.corner, C_DIM, channels[n]);
    }
    Position end = -1;
    UNROLL for (int p = 0; p < PLANES; ++p) {
      advance(c, columns, &x, z[p].first, &end);
      UNROLL for (int n = 0; n < COLUMNS; ++n) {
        const Work value = weigh(Z_DIM, &z[p], columns[n].planes);
        const int wins = beats(value, best[p]);
        best[p] = wins ? value : best[p];
        winners[p] = wins ? channels[n] : winners[p];
      }
    }
  }

#if LANES > 1
  LOCAL_MEMORY(Work, shared);
  LOCAL Work* const values = shared + THREAD / LANES * (LANES + 1);
  const int pitch = THREADS / LANES * (LANES + 1);
  UNROLL for (int p = 0; p < PLANES; ++p) {
    values[2 * p * pitch + lane] = best[p];
    values[(2 * p + 1) * pitch + lane] = (Work)winners[p];
  }
  BARRIER();
#else
  UNROLL
#endif
  for (int p = lane; p < PLANES; p += LANES) {
    if (p >= planes || number != own_y) continue;
#if LANES > 1
    Work largest = values[2 * p * pitch];
    Work result = values[(2 * p + 1) * pitch];
    UNROLL for (int other = 1; other < LANES; ++other) {
      const Work value = values[2 * p * pitch + other];
      const Work channel = values[(2 * p + 1) * pitch + other];
      const int wins = channel < result ? !beats(largest, value) : beats(value, largest);
      largest = wins ? value : largest;
      result = wins ? channel : result;
    }
#else
    Work result = (Work)winners[p];
#endif
    if (window_at(c, Z_DIM, first_z + p).is_outside | column.y.is_outside | x.is_outside)
      result = OUTSIDE;
    const Offsets at =
        moved(c, moved(c, moved(c, base, Z_DIM, first_z + p), Y_DIM, own_y), X_DIM, own_x);
    c->out[at.of[OUT]] = store_hook(c, fetch_stores(c, at), &result);
  }
}
