// A sheet is a tile with its halo: SHEET(dim) samples along each of t, z, y, x and c, numbered in
// raster order. Here a block sorts one, by radix. Its arrays are in local memory if IS_LOCAL.

#if IS_LOCAL
#define HELD LOCAL
#define SHEET_BARRIER BARRIER
#else
#define HELD GLOBAL
#define SHEET_BARRIER GLOBAL_BARRIER
#endif

// Each thread sorts a stretch of this many samples. It is odd, so that threads meet in few banks.
#define STRETCH ((SAMPLES + THREADS - 1) / THREADS | 1)
#define DIGITS 16

// `Number` holds the number of any sample. Each array has ROOM cells.
typedef struct {
  Offsets origin;
  // The first sample, as a position of the output.
  Position start[4];
  HELD Number* order;
  HELD Number* spare;
  HELD u8* bytes;
  // DIGITS for each thread, then one more for each, and one for every DIGITS threads.
  LOCAL Number* counts;
} Sheet;

INLINE Work key_of(const Context* c, const Sheet* sheet, u32 sample) {
  Offsets at = sheet->origin;
  int is_outside = 0;
  UNROLL for (int dim = 3; dim >= 0; --dim) {
    const Position position = in_domain(c, dim, sheet->start[dim] + (int)(sample % SHEET(dim)));
    sample /= SHEET(dim);
    is_outside |= IS_OUTSIDE(position);
    at = moved(c, at, dim, position);
  }
  return is_outside ? OUTSIDE : loaded(c, fetch_loads(c, at));
}

// Replaces each count by the sum of those before it.
INLINE void scan_counts(LOCAL Number* counts) {
  LOCAL Number* const own = counts + THREAD * DIGITS;
  LOCAL Number* const sums = counts + THREADS * DIGITS;
  LOCAL Number* const totals = sums + THREADS;
  u32 before[DIGITS], sum = 0;
  UNROLL for (int k = 0; k < DIGITS; ++k) {
    before[k] = sum;
    sum += own[k];
  }
  sums[THREAD] = sum;
  BARRIER();
  if (THREAD < THREADS / DIGITS) {
    sum = 0;
    UNROLL for (int k = 0; k < DIGITS; ++k) sum += sums[THREAD * DIGITS + k];
    totals[THREAD] = sum;
  }
  BARRIER();
  sum = 0;
  for (int k = 0; k < THREAD / DIGITS; ++k) sum += totals[k];
  for (int k = THREAD / DIGITS * DIGITS; k < THREAD; ++k) sum += sums[k];
  UNROLL for (int k = 0; k < DIGITS; ++k) own[k] = sum + before[k];
}

// Counts the digits of the thread's stretch: the four bits of each sample's byte from `shift` on.
// If `is_moving`, the counts say where in `to` each sample goes.
INLINE void tally_stretch(const Sheet* sheet, HELD const Number* from, HELD Number* to, int shift,
                          int is_moving) {
  const int first = THREAD * STRETCH, end = MIN(first + STRETCH, SAMPLES);
  // Samples are read four at a time, since no read can pass a change of a count.
  NO_UNROLL for (int i = first; i < end; i += 4) {
    u32 samples[4], digits[4];
    UNROLL for (int k = 0; k < 4; ++k) {
      samples[k] = from[MIN(i + k, end - 1)];
      digits[k] = sheet->bytes[samples[k]] >> shift & (DIGITS - 1);
    }
    UNROLL for (int k = 0; k < 4; ++k) {
      if (i + k >= end) continue;
      const u32 place = sheet->counts[digits[k] * THREADS + THREAD]++;
      if (is_moving) to[place] = samples[k];
    }
  }
}

// Sets each sample's byte to that of its key from bit `shift` on.
INLINE void stage_bytes(const Context* c, const Sheet* sheet, int shift) {
  NO_UNROLL for (int i = THREAD; i < SAMPLES; i += 4 * THREADS) {
    UNROLL for (int k = 0; k < 4; ++k) {
      const Work key = key_of(c, sheet, MIN(i + k * THREADS, SAMPLES - 1));
      if (i + k * THREADS < SAMPLES) sheet->bytes[i + k * THREADS] = (u8)(key >> shift);
    }
  }
}

// Fills `order` with the samples by ascending key, and then with zeros.
INLINE void sort_sheet(const Context* c, const Sheet* sheet) {
  for (int i = THREAD; i < ROOM; i += THREADS) sheet->order[i] = i < SAMPLES ? i : 0;
  NO_UNROLL for (int bit = 0; bit < KEY_BITS; bit += 4) {
    const int shift = bit % 8;
    HELD Number* const from = shift == 0 ? sheet->order : sheet->spare;
    HELD Number* const to = shift == 0 ? sheet->spare : sheet->order;
    if (shift == 0) stage_bytes(c, sheet, bit);
    UNROLL for (int digit = 0; digit < DIGITS; ++digit) sheet->counts[digit * THREADS + THREAD] = 0;
    SHEET_BARRIER();
    tally_stretch(sheet, from, to, shift, 0);
    BARRIER();
    scan_counts(sheet->counts);
    BARRIER();
    tally_stretch(sheet, from, to, shift, 1);
    SHEET_BARRIER();
  }
}
