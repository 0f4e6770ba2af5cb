// Per-label reductions. A thread walks a strip of up to 64 samples along y, BATCH at a time, and
// neighbouring threads lie along c and x. It holds the totals of one label in registers, across any
// background, and hands them on only when it meets another. The hook's results are bits.

#define EXITS WORDS_OF(kExitsField)
#define SUMMED_KIND (AT(kBoundFields) > AT(kSquaresField) ? VALUE_KIND : kUnsignedKind)

typedef struct {
  i64 start[5];
  u64 tag;  // Without a bin.
  Offsets at;
  Position in_table;
  int length;
} Strip;

typedef struct {
  Work label;
  int bin;
  u64 members;
  u32 exits[EXITS + 1];
  u64 row[WORDS];  // Only the fields of the values are kept up.
} Held;

typedef struct {
  Work labels[BATCH], values[BATCH];
  u32 exits[EXITS + 1];  // A bit for each sample, as in `waiting`.
  u32 waiting;
} Batch;

INLINE Strip own_strip(const Context* c) {
  Position number = (Position)BLOCK * THREADS + THREAD;
  Position place[5];
  place[4] = take_digit(&number, NUMBER(extent[4]));
  place[3] = take_digit(&number, NUMBER(extent[3]));
  place[2] = take_digit(&number, NUMBER(strips)) * NUMBER(strip_length);
  place[1] = take_digit(&number, NUMBER(extent[1]));
  place[0] = number;
  Strip strip = {{c->a->first_t, c->a->first_z, c->a->first_y, c->a->first_x, c->a->first_c}};
  strip.at = origin(c);
  UNROLL for (int dim = 0; dim < 5; ++dim) {
    strip.at = moved(c, strip.at, dim, place[dim]);
    strip.start[dim] += place[dim];
  }
  strip.in_table = NUMBER(near_start) + place[0] * NUMBER(near_t) + place[1] * NUMBER(near_z) +
                   place[2] * NUMBER(near_y) + place[3] * NUMBER(near_x) +
                   place[4] * NUMBER(near_c);
  const i64 frame = strip.start[0] * c->a->frames_t + strip.start[1] * c->a->frames_z +
                    strip.start[4] * c->a->frames_c;
  strip.tag = tag_of(frame, c->a->frames_c == 0 ? strip.start[4] : 0, 0);
  const int exists = place[0] < NUMBER(extent[0]);
  strip.length = exists ? (int)MIN(NUMBER(extent[2]) - place[2], NUMBER(strip_length)) : 0;
  return strip;
}

// The compiler drops the loads that a result has no need of, so the background's values stay
// unread.
INLINE Work result_at(const Context* c, Offsets at, int k) {
  Work results[RESULTS];
  load_hook(c, fetch_loads(c, at), at, results);
  return results[k];
}

// STEP(3 * k + d) is exit k's step along z, y or x, and `neighbours` is the table of labels.
INLINE void find_exits(const Context* c, const Strip* strip, int first, Batch* batch) {
#if HAS_EXITS
  const i64 y = strip->start[2] + first;
  const i64 rows_left = c->a->length_y - y;
  const u32 has_above = y > 0 ? ~0u : ~1u;
  const u32 has_below = rows_left > BATCH ? ~0u : ((1u << (int)rows_left) - 1) >> 1;
  UNROLL for (int k = 0; k < EXITS; ++k) {
    const int dz = STEP(3 * k);
    const int dy = STEP(3 * k + 1);
    const int dx = STEP(3 * k + 2);
    const int has_column = (dz == 0 || (u64)(strip->start[1] + dz) < (u64)c->a->length_z) &&
                           (dx == 0 || (u64)(strip->start[3] + dx) < (u64)c->a->length_x);
    const u32 inside = has_column ? batch->waiting & (dy < 0   ? has_above
                                                      : dy > 0 ? has_below
                                                               : ~0u)
                                  : 0;
    const Position at = strip->in_table + dz * NUMBER(near_z) + dx * NUMBER(near_x);
    batch->exits[k] = 0;
    UNROLL for (int i = 0; i < BATCH; ++i) {
      const Work other =
          inside >> i & 1 ? c->neighbours[at + (first + i + dy) * NUMBER(near_y)] : 0;
      batch->exits[k] |= (u32)(other != batch->labels[i]) << i;
    }
  }
#endif
}

INLINE void load_batch(const Context* c, const Strip* strip, int first, Batch* batch) {
  const Offsets at = moved(c, strip->at, 2, first);
  const int count = strip->length - first;
  if (count >= BATCH) {
    UNROLL for (int i = 0; i < BATCH; ++i) batch->labels[i] = result_at(c, moved(c, at, 2, i), 0);
  } else {
    UNROLL for (int i = 0; i < BATCH; ++i) batch->labels[i] =
        i < count ? result_at(c, moved(c, at, 2, i), 0) : 0;
  }
  batch->waiting = 0;
  UNROLL for (int i = 0; i < BATCH; ++i) batch->waiting |= (u32)(batch->labels[i] != 0) << i;
  if (batch->waiting == 0) return;
  UNROLL for (int i = 0; i < BATCH; ++i) {
    const int counts = RESULTS > 1 && batch->labels[i] != 0;
    batch->values[i] = counts ? result_at(c, moved(c, at, 2, i), RESULTS - 1) : 0;
  }
  find_exits(c, strip, first, batch);
}

INLINE void begin_label(Held* held, Work label, int bin) {
  held->label = label;
  held->bin = bin;
  held->members = 0;
  UNROLL for (int k = 0; k < EXITS; ++k) held->exits[k] = 0;
  UNROLL for (int k = AT(kSquaresField); k < WORDS; ++k) held->row[k] = 0;
}

// Takes what the batch has of the held label and bin. It began `first` samples into the strip.
INLINE void absorb(Held* held, Batch* batch, int first) {
  u32 taken = 0;
  UNROLL for (int i = 0; i < BATCH; ++i) {
    const Work bits = batch->values[i];
    if (batch->labels[i] != held->label || bin_of(bits, VALUE_WIDTH, SUMMED_KIND) != held->bin)
      continue;
    taken |= 1u << i;
    const Term term = term_of(bits, VALUE_WIDTH, VALUE_KIND);
    add_term(held->row + AT(kSumField), WORDS_OF(kSumField), term, VALUE_KIND);
    add_square(held->row + AT(kSquaresField), WORDS_OF(kSquaresField), term, VALUE_WIDTH,
               VALUE_KIND);
    if (WORDS_OF(kExtremesField) > 0)
      add_extreme(held->row + AT(kExtremesField), bits, VALUE_WIDTH, VALUE_KIND);
  }
  UNROLL for (int k = 0; k < EXITS; ++k) held->exits[k] += ones_in((u64)(batch->exits[k] & taken));
  held->members |= (u64)taken << first;
  batch->waiting &= ~taken;
}

// Goes on to the first sample that waits, if any does.
INLINE void begin_next(Held* held, const Batch* batch) {
  Work label = 0;
  Work bits = 0;
  UNROLL for (int i = BATCH - 1; i >= 0; --i) {
    if ((batch->waiting >> i & 1) == 0) continue;
    label = batch->labels[i];
    bits = batch->values[i];
  }
  begin_label(held, label, bin_of(bits, VALUE_WIDTH, SUMMED_KIND));
}

INLINE void hand_on(const Context* c, LOCAL u64* cache, const Strip* strip, const Held* held) {
  u64 row[WORDS];
  UNROLL for (int k = 0; k < WORDS; ++k) {
    const int is_summed = k < AT(kBoundFields);
    const int is_kept = k >= AT(kSquaresField) && (!is_summed || held->bin < kInfinityBin);
    row[k] = is_kept ? held->row[k] : 0;
  }
  row[kLabelField] = held->label;
  row[kTagField] = strip->tag | (u64)held->bin;
  UNROLL for (int k = 0; k < EXITS; ++k) row[AT(kExitsField) + k] = held->exits[k];
  add_places(row, 0, strip->start, 2, held->members);
  if (!add_to_cache(cache, row)) add_to_table(c, row);
}

INLINE void walk(const Context* c, LOCAL u64* cache, const Strip* strip) {
  Held held;
  begin_label(&held, 0, 0);
  // One more turn, with an empty batch, hands on the last label.
  NO_UNROLL for (int first = 0; first < strip->length + BATCH; first += BATCH) {
    Batch batch;
    load_batch(c, strip, first, &batch);
    if (batch.waiting != 0 && held.label == 0) begin_next(&held, &batch);
    int is_last = first >= strip->length && held.label != 0;
    NO_UNROLL while (batch.waiting != 0 || is_last) {
      if (!is_last) absorb(&held, &batch, first);
      if (batch.waiting == 0 && !is_last) break;
      hand_on(c, cache, strip, &held);
      begin_next(&held, &batch);
      is_last = 0;
    }
  }
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(u64, cache);
  LOCAL u64* const skips = cache + (WORDS << CACHE_BITS);
  for (int k = THREAD; k < WORDS << CACHE_BITS; k += THREADS) cache[k] = 0;
  if (THREAD == 0) *skips = global_read(c->slots + kRowsLost);
  Strip strip = own_strip(c);
  BARRIER();
  if (*skips != 0) strip.length = 0;
  if (*skips != 0 && THREAD == 0) word_add(c->slots + kBlocksSkipped, (u64)1);
  walk(c, cache, &strip);
  BARRIER();
  empty_cache(c, cache);
}
