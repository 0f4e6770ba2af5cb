// Grey reconstruction, first: loads the lattice and lists the open places. The dimensions are those
// of the lattice, with its blanks as their extents.

#define BATCH 4

typedef struct {
  Position along[DIMS];
} Digits;

// The first digit takes all that is left.
INLINE Digits digits_of(const Context* c, Position number) {
  Digits digits;
  UNROLL for (int dim = DIMS - 1; dim > 0; --dim) {
    digits.along[dim] = take_digit(&number, NUMBER(extent[dim]));
  }
  digits.along[0] = number;
  return digits;
}

INLINE void add_digits(const Context* c, Digits* digits, Digits more) {
  int carry = 0;
  UNROLL for (int dim = DIMS - 1; dim >= 0; --dim) {
    digits->along[dim] += more.along[dim] + carry;
    carry = dim > 0 && digits->along[dim] >= NUMBER(extent[dim]);
    if (carry) digits->along[dim] -= NUMBER(extent[dim]);
  }
}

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
