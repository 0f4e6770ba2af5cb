// A kernel's arguments, and its way to the samples: the load and store hooks.
//
// The host describes a pass as DIMS dimensions and OPERANDS operands, each with a stride along
// every dimension. Operands are the load hook's inputs, its indices, the store hook's inputs and
// last the output. EACH_LOAD and EACH_STORE list inputs as (operand, type). Patterns compute in
// type Work.

#define OUT (OPERANDS - 1)

typedef struct {
  i64 extent[DIMS];  // Of the output, or for a reduction of the domain.
  i64 domain[DIMS];
  i64 offset[DIMS];  // Of the output within the domain.
  i64 stride[DIMS][OPERANDS];
  i64 start[OPERANDS];
  u64 parameters[PARAMETERS];
  i64 NUMBERS;
#if REALS > 0
  f64 reals[REALS];
#endif
#if WEIGHTS > 0
  Work weights[WEIGHTS];
#endif
} Arguments;

#define POINTER_FIELD(k, T) GLOBAL const T* in##k;
#define ATTACHED_FIELD(name, T) GLOBAL T* name;
typedef struct {
  const Arguments* a;
  EACH_LOAD(POINTER_FIELD)
  EACH_STORE(POINTER_FIELD)
  EACH_ATTACHED(ATTACHED_FIELD)
  GLOBAL Out* out;
} Context;

// A kernel begins with `KERNEL { BEGIN(c);`. `table` is for weights or partial results.
#define POINTER_ARGUMENT(k, T) GLOBAL const T *RESTRICT in##k,
#define ATTACHED_ARGUMENT(name, T) GLOBAL T *RESTRICT name,
#define KERNEL                                                              \
  ENTRY pass(EACH_LOAD(POINTER_ARGUMENT) EACH_STORE(POINTER_ARGUMENT)       \
                 EACH_ATTACHED(ATTACHED_ARGUMENT) GLOBAL Out* RESTRICT out, \
             GLOBAL Work* RESTRICT table, const Arguments arguments)
#define POINTER(k, T) in##k,
#define ATTACHED(name, T) name,
#define BEGIN(c)                                                                                \
  const Context context = {&arguments,                                                          \
                           EACH_LOAD(POINTER) EACH_STORE(POINTER) EACH_ATTACHED(ATTACHED) out}; \
  const Context* const c = &context

#define NUMBER(name) ((Position)c->a->name)
#define PARAMETER(k) c->a->parameters[k]
// What a constant border holds.
#define OUTSIDE WORK_OF_BITS(PARAMETER(0))

// One place in every operand. The compiler drops the offsets that a use has no need of.
typedef struct {
  Position of[OPERANDS];
} Offsets;

INLINE Offsets no_offsets() {
  Offsets at;
  UNROLL for (int k = 0; k < OPERANDS; ++k) at.of[k] = 0;
  return at;
}

INLINE Offsets origin(const Context* c) {
  Offsets at;
  UNROLL for (int k = 0; k < OPERANDS; ++k) at.of[k] = NUMBER(start[k]);
  return at;
}

// Offsets wrap. That is harmless where they go unused, and stops the compiler from widening every
// sum.
#define WRAPPING(value) ((UNSIGNED_POSITION)(value))

INLINE Offsets added(Offsets at, Offsets more) {
  UNROLL for (int k = 0; k < OPERANDS; ++k) at.of[k] = WRAPPING(at.of[k]) + WRAPPING(more.of[k]);
  return at;
}

INLINE Offsets moved(const Context* c, Offsets at, int dim, Position steps) {
  UNROLL for (int k = 0; k < OPERANDS; ++k) {
    at.of[k] = WRAPPING(at.of[k]) + WRAPPING(steps) * WRAPPING(c->a->stride[dim][k]);
  }
  return at;
}

// Takes the lowest digit off a number that counts several things at once.
INLINE Position take_digit(Position* number, Position base) {
  const Position rest = (Position)(WRAPPING(*number) / WRAPPING(base));
  const Position digit = *number - rest * base;
  *number = rest;
  return digit;
}

// Moves to sample `number` of the dimensions from `first` up to but not including `end`.
INLINE Offsets located(const Context* c, Offsets at, int first, int end, Position number) {
  UNROLL for (int dim = DIMS - 1; dim >= 0; --dim) {
    if (dim < first || dim >= end) continue;
    at = moved(c, at, dim, dim == first ? number : take_digit(&number, NUMBER(extent[dim])));
  }
  return at;
}

// Where `position` of the output lies in the domain, with the border applied; -1 for OUTSIDE.
INLINE Position in_domain(const Context* c, int dim, Position position) {
  return fold_position(position + NUMBER(offset[dim]), NUMBER(domain[dim]), BORDER);
}
#define IS_OUTSIDE(position) (BORDER == 4 && (position) < 0)

// A sample of each input of a hook. Fetching is apart from the hook so that it can run ahead.
#define SAMPLE_FIELD(k, T) T v##k;
typedef struct {
  EACH_LOAD(SAMPLE_FIELD)
  EACH_STORE(SAMPLE_FIELD)
  char unused;
} Samples;

#define FETCH(k, T) samples.v##k = c->in##k[at.of[k]];
INLINE Samples fetch_loads(const Context* c, Offsets at) {
  Samples samples;
  EACH_LOAD(FETCH)
  return samples;
}
INLINE Samples fetch_stores(const Context* c, Offsets at) {
  Samples samples;
  EACH_STORE(FETCH)
  return samples;
}

// What the hooks' programs are written in.
#define INPUT(k, t, z, y, x, channel) samples.v##k
#define INDEX(k) at.of[k]
#define TERM(k) terms[k]
#define OUTPUT(k, value) results[k] = value

INLINE void load_hook(const Context* c, Samples samples, Offsets at, Work* results) {
  LOAD_PROGRAM;
}

// For a hook with one result and no indices.
INLINE Work loaded(const Context* c, Samples samples) {
  Work results[RESULTS];
  load_hook(c, samples, no_offsets(), results);
  return results[0];
}

#ifdef STORE_PROGRAM
INLINE Out store_hook(const Context* c, Samples samples, const Work* terms) {
  Out results[1];
  STORE_PROGRAM;
  return results[0];
}
#endif
