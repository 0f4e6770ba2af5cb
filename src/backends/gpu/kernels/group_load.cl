// Grey reconstruction, first: loads the lattice and lists the open places.

#define BATCH 4

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(u32, count);
  if (THREAD == 0) *count = 0;
  BARRIER();
  Digits digits = digits_of(c, (Position)BLOCK * REGION + THREAD);
  const Digits stride = digits_of(c, THREADS);
  NO_UNROLL for (int first = THREAD; first < REGION; first += BATCH * THREADS) {
    Offsets at[BATCH];
    Samples samples[BATCH];
    int is_blank[BATCH];
    UNROLL for (int b = 0; b < BATCH; ++b) {
      is_blank[b] = 0;
      at[b] = origin(c);
      UNROLL for (int dim = 0; dim < DIMS; ++dim) {
        is_blank[b] |= digits.along[dim] >= NUMBER(domain[dim]);
        at[b] = moved(c, at[b], dim, digits.along[dim]);
      }
      if (is_blank[b]) at[b] = origin(c);
      samples[b] = fetch_loads(c, at[b]);
      add_digits(c, &digits, stride);
    }
    UNROLL for (int b = 0; b < BATCH; ++b) {
      Work values[2];
      load_hook(c, samples[b], at[b], values);
      const Work limit = is_blank[b] ? 0 : values[1];
      const u32 place = FIRST_PLACE + first + b * THREADS;
      c->limits[place] = limit;
      // Nothing passes a limit of zero, so the label there is never read.
      if (values[0] < limit) {
        c->seeds[place] = values[0];
        OWN_LIST[local_increment(count)] = first + b * THREADS;
      } else if (limit > 0) {
        c->labels[place] = SETTLED;
      }
    }
  }
  BARRIER();
  if (THREAD == 0) c->counts[BLOCK] = *count;
}
