// Grey reconstruction: the stages that join groups. A thread takes an open place at a time, and
// EACH_STEP lists the distances to its neighbours.

#define CLIMB 0
#define OFFER 1
#define AIM 2
#define HOOK 3

// Of equally high ways the one to the lowest label is best, so only pairs choose each other.
typedef struct {
  Work height;
  u32 label;
} Way;

// An offer holds a way, but for a height of 64 bits the label is in `aims`.
INLINE u64 offer_of(Way way) { return IS_WIDE ? way.height : (u64)way.height << 32 | ~way.label; }

INLINE Way chosen_way(const Context* c, u32 root) {
  const u64 offer = c->offers[root];
  Way way = {(Work)(IS_WIDE ? offer : offer >> 32), ~(IS_WIDE ? c->aims[root] : (u32)offer)};
  if (way.height == 0) way.label = SETTLED;
  return way;
}

INLINE void make_offer(GLOBAL u64* cell, u64 offer) {
#ifdef __CUDA_ARCH__
  if (*cell < offer) atomicMax(cell, offer);
#else
  for (u64 seen = NVIDIA_GENERATION > 0 ? *cell : 0; seen < offer;) {
    const u64 old = atom_cmpxchg(cell, seen, offer);
    seen = old == seen ? offer : old;
  }
#endif
}

INLINE void prefer(Way* best, Work height, u32 label) {
  if (height < best->height || (height == best->height && label >= best->label)) return;
  best->height = height;
  best->label = label;
}

// The first groups are hills: each place points to its highest neighbour, or of those the earliest.
INLINE void climb(const Context* c, u32 place) {
  Way best = {c->limits[place], place};
#define CLIMB_TO(step) prefer(&best, c->limits[place + step], place + step);
  EACH_STEP(CLIMB_TO)
  c->labels[place] = best.label;
}

INLINE void try_way(const Context* c, Way* best, Work limit, u32 own, u32 other) {
  const Work beyond = c->limits[other];
  const u32 label = beyond > 0 ? c->labels[other] : own;
  prefer(best, label == own ? 0 : MIN(limit, beyond), label);
}

INLINE Way best_way(const Context* c, u32 place, u32 own) {
  const Work limit = c->limits[place];
  const Work seed = c->seeds[place];
  Way best = {MIN(seed, limit), SETTLED};
#define TRY_WAY(step) try_way(c, &best, limit, own, place + step);
  EACH_STEP(TRY_WAY)
  return best;
}

// Of two groups that chose each other, the earlier stays.
INLINE void hook(const Context* c, u32 place, u32 own) {
  const Way way = chosen_way(c, own);
  if (way.height < c->limits[place]) c->limits[place] = way.height;
  if (way.label < own || chosen_way(c, way.label).label != own) c->labels[place] = way.label;
}

KERNEL {
  BEGIN(c);
  const int count = c->counts[BLOCK];
  NO_UNROLL for (int i = THREAD; i < count; i += THREADS) {
    const u32 place = FIRST_PLACE + OWN_LIST[i];
#if STAGE == CLIMB
    climb(c, place);
#elif STAGE == HOOK
    hook(c, place, c->labels[place]);
#else
    const u32 own = c->labels[place];
    const Way way = best_way(c, place, own);
    if (way.height == 0) continue;
    if (STAGE == OFFER) make_offer(c->offers + own, offer_of(way));
    if (STAGE == AIM && c->offers[own] == way.height && cell_read(c->aims + own) < ~way.label)
      cell_max(c->aims + own, ~way.label);
#endif
  }
}
