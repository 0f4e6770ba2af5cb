// Words that hold PACK keys each, of rows some way apart: four of a mask, two short ones, or one.

#define KEY_BITS (32 / PACK)

INLINE Work larger(Work a, Work b) {
#if PACK == 4
  return a | b;
#elif PACK == 2
  return max_halves(a, b);
#else
  return MAX(a, b);
#endif
}

INLINE Work key_in(Work word, int part) {
  return PACK == 1 ? word : word >> part * KEY_BITS & 0xffffffffu >> (32 - KEY_BITS);
}
