// What the kernels of drainage share (see shared/plateaus.hpp). They run in a lattice, where a
// thread takes BATCH places, THREADS apart. WAY_CODE(k) has two bits for each dimension of a
// neighbour's offset, the lowest for the first, and holds it plus one.

#define BARRED 0u
#define MARKER 1u
#define EXIT 2u
#define SHORE 3u
#define UNREACHED 0xffffffffu

// The parent of a place that holds a marker. Others that drain nowhere have ROOT.
#define MARKED (ROOT + 1)

// The places with equal steps, a *front*, lie together in the queue. Three pairs of tallies take
// turns to hold where a front begins and its size; the last tally is for drain_paint.cl.
#define FRONT_START(steps) c->tallies[(steps) % 3 * 2]
#define FRONT_SIZE(steps) c->tallies[(steps) % 3 * 2 + 1]
#define UNFINISHED c->tallies[6]

#define DEPTH ((u32)c->a->depth)
#define MARGIN ((u32)c->a->margin)
#define FIRST_NUMBER ((u32)BLOCK * (BATCH * THREADS) + THREAD)
#define OWN_PLACE(b) (MARGIN + FIRST_NUMBER + (b)*THREADS)
#define STEP(k, dim) ((WAY_CODE(k) >> 2 * (dim)&3) - 1)

// For kernels without hooks, whose output has the lattice's strides.
INLINE u32 neighbour(const Context* c, u32 place, int k) {
  UNROLL for (int dim = 0; dim < DIMS; ++dim) {
    place += (u32)STEP(k, dim) * (dim == DIMS - 1 ? 1 : (u32)c->a->stride[dim][OUT]);
  }
  return place;
}

INLINE Offsets offsets_of(const Context* c, Digits digits) {
  Offsets at = origin(c);
  UNROLL for (int dim = 0; dim < DIMS; ++dim) at = moved(c, at, dim, digits.along[dim]);
  return at;
}

INLINE int is_blank(const Context* c, Digits digits) {
  int is_past = 0;
  UNROLL for (int dim = 0; dim < DIMS; ++dim) is_past |= digits.along[dim] >= NUMBER(domain[dim]);
  return is_past;
}
