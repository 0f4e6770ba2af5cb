// Wide loads for maps and reductions. The dimensions from FIRST_DIM on are cut into runs of RUN
// samples along the last one, and a thread takes BATCH runs, THREADS apart, at a time. Where RUN >
// 1, the host has checked that each input is aligned, or constant along the run (a bit of UNIFORM).

#define RUN_TYPE(k, T) \
  typedef union {      \
    T v[RUN];          \
    u32 words[4];      \
  } Run##k;
EACH_LOAD(RUN_TYPE)

// Compilers split copies of structs into samples, but not those of words and vectors.
INLINE void load_words(GLOBAL const void* from, int bytes, u32* to) {
  uint4 words = {0, 0, 0, 0};
  if (bytes == 16) words = *(GLOBAL const uint4*)from;
  if (bytes == 8) {
    const uint2 pair = *(GLOBAL const uint2*)from;
    words.x = pair.x;
    words.y = pair.y;
  }
  if (bytes == 4) words.x = *(GLOBAL const u32*)from;
  if (bytes == 2) words.x = *(GLOBAL const u16*)from;
  to[0] = words.x;
  to[1] = words.y;
  to[2] = words.z;
  to[3] = words.w;
}

#define RUN_FIELD(k, T) Run##k r##k;
typedef struct {
  Offsets at;
  EACH_LOAD(RUN_FIELD)
} Run;

INLINE Offsets run_start(const Context* c, Offsets at, Position number) {
  const Position column = FIRST_DIM == DIMS - 1 ? number : take_digit(&number, NUMBER(row_runs));
  return located(c, moved(c, at, DIMS - 1, column * RUN), FIRST_DIM, DIMS - 1, number);
}

// Whether every run of the batch that begins at `first` exists and has all its samples.
INLINE int is_whole_batch(const Context* c, Position first) {
  return first + (BATCH - 1) * THREADS < NUMBER(samples) / RUN;
}

INLINE int run_length(const Context* c, Position number) {
  return (int)MAX(MIN(NUMBER(samples) - number * RUN, RUN), 0);
}

#define FETCH_RUN(k, T)                                                       \
  if (RUN == 1 || UNIFORM >> k & 1) {                                         \
    UNROLL for (int i = 0; i < RUN; ++i) run->r##k.v[i] = c->in##k[at.of[k]]; \
  } else {                                                                    \
    load_words(c->in##k + at.of[k], RUN * sizeof(T), run->r##k.words);        \
  }
INLINE void fetch_batch(const Context* c, Offsets base, Position first, Run* run) {
  UNROLL for (int b = 0; b < BATCH; ++b, ++run) {
    const Offsets at = run->at = run_start(c, base, first + b * THREADS);
    EACH_LOAD(FETCH_RUN)
  }
}

#define PICK(k, T) samples.v##k = run->r##k.v[i];
INLINE void evaluate_in_run(const Context* c, const Run* run, int i, Work* results) {
  Samples samples;
  EACH_LOAD(PICK)
  load_hook(c, samples, moved(c, run->at, DIMS - 1, i), results);
}

INLINE void evaluate_at(const Context* c, Offsets at, Work* results) {
  load_hook(c, fetch_loads(c, at), at, results);
}
