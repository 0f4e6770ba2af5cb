// Words of bits along a row, lowest first, in the language that C++ and the GPU dialect share. The
// includer defines INLINE and the unsigned type Bits.

#define LAST_BIT (8 * (int)sizeof(Bits) - 1)

// The lowest bit of `bits` and all below it.
INLINE Bits up_to_lowest(Bits bits) { return bits ^ (bits - 1); }

// The bits of `bits` that lie in the same run as its lowest.
INLINE Bits in_lowest_run(Bits bits, Bits starts) {
  const Bits later = starts & ~up_to_lowest(bits);
  return bits & (later - 1) & ~later;
}

// Of the stretches of `both` that begin at a bit of `firsts`, the last bits of those that have no
// bit of `covered`. A carry runs through each, and stops at what is covered.
INLINE Bits uncovered_ends(Bits both, Bits firsts, Bits covered) {
  const Bits open = both & ~covered;
  const Bits sum = open + (firsts & open);
  return (sum & ~both) >> 1 | (Bits)(sum < open) << LAST_BIT;
}
