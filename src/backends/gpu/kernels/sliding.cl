// The rank pattern for large windows. A block sorts a sheet, and each thread slides a window over
// it for BAND steps along dimension ALONG. A window remembers the bucket of the order that held its
// last answer, and how many of its members come before that. A step corrects this count from the
// window's edges, and the new answer is then a few buckets away.
//
// The tile has TILE(dim) outputs, and the corner of a window is FIRST(dim) from its own sample.
// `runs` lists the members as runs along ALONG, whose samples are STEP apart: the first of
// each and the one past its last, from the window's corner. All members lie less than SPAN from it.

#define BUCKET 8
#define BANDS(dim) (dim == ALONG ? (TILE(dim) + BAND - 1) / BAND : TILE(dim))

typedef struct {
  Number samples[BUCKET];
} ALIGNED(16) Bucket;

typedef struct {
  u32 corner;
  // Where the bucket starts in the order.
  u32 pivot;
  int below;
} Window;

// After sorting, `spare` gets the place of each sample in the order, and `bytes` marks the members.
INLINE void describe_sheet(const Context* c, const Sheet* sheet) {
  for (int i = THREAD; i < SAMPLES; i += THREADS) sheet->spare[sheet->order[i]] = i;
  for (int i = THREAD; i <= SPAN; i += THREADS) sheet->bytes[i] = 0;
  SHEET_BARRIER();
  for (int run = THREAD; run < NUMBER(run_count); run += THREADS) {
    for (int i = c->runs[2 * run]; i < c->runs[2 * run + 1]; i += STEP) sheet->bytes[i] = 1;
  }
  SHEET_BARRIER();
}

// Starts from where the answer would be if all windows of the sheet were alike.
INLINE Window first_window(const Context* c, const Sheet* sheet, u32 corner) {
  Window window = {corner, (u32)NUMBER(likely) / BUCKET * BUCKET, 0};
  NO_UNROLL for (int run = 0; run < NUMBER(run_count); ++run) {
    const int end = c->runs[2 * run + 1];
    _Pragma("unroll 8") for (int i = c->runs[2 * run]; i < end; i += STEP) {
      window.below += sheet->spare[corner + i] < window.pivot;
    }
  }
  return window;
}

INLINE void slide(const Context* c, const Sheet* sheet, Window* window) {
  HELD const Number* const places = sheet->spare + window->corner;
  _Pragma("unroll 8") for (int run = 0; run < NUMBER(run_count); ++run) {
    window->below +=
        (places[c->runs[2 * run + 1]] < window->pivot) - (places[c->runs[2 * run]] < window->pivot);
  }
  window->corner += STEP;
}

// The sample that has the rank. What follows the last sample in its bucket lies past every answer.
INLINE u32 settle(const Context* c, const Sheet* sheet, Window* window) {
  const int rank = (int)NUMBER(rank);
  Bucket bucket;
  int is_member[BUCKET];
  for (;;) {
    const int is_down = window->below > rank;
    if (is_down) window->pivot -= BUCKET;
    bucket = *(HELD const Bucket*)(sheet->order + window->pivot);
    int inside = 0;
    UNROLL for (int k = 0; k < BUCKET; ++k) {
      inside += is_member[k] = sheet->bytes[MIN(bucket.samples[k] - window->corner, (u32)SPAN)];
    }
    if (is_down) window->below -= inside;
    if ((u32)(rank - window->below) < (u32)inside) break;
    if (is_down) continue;
    window->below += inside;
    window->pivot += BUCKET;
  }
  u32 answer = 0;
  int seen = window->below;
  UNROLL for (int k = 0; k < BUCKET; ++k) {
    if (seen <= rank) answer = bucket.samples[k];
    seen += is_member[k];
  }
  return answer;
}

INLINE void filter_band(const Context* c, const Sheet* sheet, u32 band) {
  Offsets to = sheet->origin;
  u32 corner = 0, stride = 1;
  int steps = BAND;
  UNROLL for (int dim = 3; dim >= 0; --dim) {
    const int place = band % BANDS(dim) * (dim == ALONG ? BAND : 1);
    band /= BANDS(dim);
    const Position position = sheet->start[dim] - FIRST(dim) + place;
    if (position >= NUMBER(extent[dim])) return;
    if (dim == ALONG)
      steps = (int)MIN(MIN(BAND, TILE(dim) - place), NUMBER(extent[dim]) - position);
    to = moved(c, to, dim, position);
    corner += place * stride;
    stride *= SHEET(dim);
  }
  Window window = first_window(c, sheet, corner);
  NO_UNROLL for (int step = 0; step < steps; ++step) {
    if (step > 0) slide(c, sheet, &window);
    const Work key = key_of(c, sheet, settle(c, sheet, &window));
    c->out[to.of[OUT]] = store_hook(c, fetch_stores(c, to), &key);
    to = moved(c, to, ALONG, 1);
  }
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(Number, cells);
  Sheet sheet;
  sheet.counts = cells;
#if IS_LOCAL
  sheet.order = cells + COUNTS;
#else
  sheet.order = (GLOBAL Number*)((GLOBAL u8*)table + (u64)BLOCK * ROOM * (2 * sizeof(Number) + 1));
#endif
  sheet.spare = sheet.order + ROOM;
  sheet.bytes = (HELD u8*)(sheet.spare + ROOM);

  NO_UNROLL for (Position tile = (Position)BLOCK; tile < NUMBER(tiles); tile += NUMBER(blocks)) {
    Position rest = tile;
    sheet.origin = moved(c, origin(c), 4, take_digit(&rest, NUMBER(extent[4])));
    UNROLL for (int dim = 3; dim >= 0; --dim) {
      const Position tiles = (NUMBER(extent[dim]) + TILE(dim) - 1) / TILE(dim);
      sheet.start[dim] = take_digit(&rest, tiles) * TILE(dim) + FIRST(dim);
    }
    sort_sheet(c, &sheet);
    describe_sheet(c, &sheet);
    NO_UNROLL for (u32 band = THREAD; band < BANDS(0) * BANDS(1) * BANDS(2) * BANDS(3);
                   band += THREADS) {
      filter_band(c, &sheet, band);
    }
    SHEET_BARRIER();
  }
}
