// Positions in a lattice (core/lattice.hpp). The dimensions are its axes in their order, with the
// blanks in their extents.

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
