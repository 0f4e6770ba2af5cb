// Drainage, first: loads the levels and the first steps. The blocks go on through the later
// margin, and also fill the earlier one.

KERNEL {
  BEGIN(c);
  Digits digits = digits_of(c, FIRST_NUMBER);
  const Digits stride = digits_of(c, THREADS);
  Offsets at[BATCH];
  Samples samples[BATCH];
  int is_barred[BATCH];
  UNROLL for (int b = 0; b < BATCH; ++b) {
    is_barred[b] = is_blank(c, digits);
    at[b] = is_barred[b] ? origin(c) : offsets_of(c, digits);
    samples[b] = fetch_loads(c, at[b]);
    add_digits(c, &digits, stride);
  }
  UNROLL for (int b = 0; b < BATCH; ++b) {
    Work values[2];
    load_hook(c, samples[b], at[b], values);
    const Level level = is_barred[b] ? ~(Level)0 : (Level)values[0];
    const u32 place = OWN_PLACE(b);
    c->levels[place] = level;
    c->steps[place] = level == ~(Level)0 ? BARRED : values[1] != 0 ? MARKER : UNREACHED;
    if (place >= 2 * MARGIN) continue;
    c->levels[place - MARGIN] = ~(Level)0;
    c->steps[place - MARGIN] = BARRED;
  }
}
