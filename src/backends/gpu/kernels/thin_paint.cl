// Thinning, last: a thread writes RUN samples of each of eight rows.

// Four bits as bytes.
INLINE u32 spread(Bits bits) { return (bits & 15) * 0x204081 & 0x01010101; }

KERNEL {
  BEGIN(c);
  Position rest = (Position)BLOCK * THREADS + THREAD;
  Position along[5];
  along[4] = take_digit(&rest, NUMBER(extent[4]) / RUN) * RUN;
  along[3] = take_digit(&rest, (NUMBER(extent[3]) + 7) / 8) * 8;
  along[2] = take_digit(&rest, NUMBER(extent[2]));
  along[1] = take_digit(&rest, NUMBER(extent[1]));
  along[0] = rest;
  if (rest >= NUMBER(extent[0])) return;
  const int rows = (int)MIN(NUMBER(extent[3]) - along[3], 8);

  Offsets at = origin(c);
  Position plane = 0;
  UNROLL for (int dim = 0; dim < 5; ++dim) {
    at = moved(c, at, dim, along[dim]);
    along[dim] += NUMBER(offset[dim]);
    if (dim < 3) plane = plane * NUMBER(domain[dim]) + along[dim];
  }
  GLOBAL const Bits* const words = c->members + word_at(c, plane, along[3], along[4] / 32);
  UNROLL for (int y = 0; y < 8; ++y) {
    if (y >= rows) return;
    const Bits bits = words[y] >> (along[4] & 31);
    GLOBAL Out* const to = c->out + moved(c, at, 3, y).of[OUT];
    const uint4 run = {spread(bits), spread(bits >> 4), spread(bits >> 8), spread(bits >> 12)};
    if (RUN == 1) *to = bits & 1;
    if (RUN > 1) *(GLOBAL uint4*)to = run;
  }
}
