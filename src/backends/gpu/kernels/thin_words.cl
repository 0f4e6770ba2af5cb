// What the kernels of thinning share. A *layer* has a bit for each sample, in words of 32 along x
// that follow each other along y, then x, then through all planes. The dimensions are c, t, z, y
// and x. With HAS_STRANGERS there is such a layer for each neighbour's number, and that of the
// centre says which members meet any stranger.

typedef u32 Bits;

INLINE Position word_at(const Context* c, Position plane, Position y, Position column) {
  return (plane * NUMBER(columns) + column) * NUMBER(domain[3]) + y;
}

#define STRANGERS(k) (c->strangers + (k)*NUMBER(words))
