// Words that hold PACK keys each, of rows some way apart: four of a mask, two short ones, or one.

#define KEY_BITS (32 / PACK)

typedef Work Keys;

#if PACK == 4
INLINE Keys lower(Keys a, Keys b) { return a & b; }
INLINE Keys higher(Keys a, Keys b) { return a | b; }
#elif PACK == 2
INLINE Keys lower(Keys a, Keys b) { return min_halves(a, b); }
INLINE Keys higher(Keys a, Keys b) { return max_halves(a, b); }
#else
INLINE Keys lower(Keys a, Keys b) { return MIN(a, b); }
INLINE Keys higher(Keys a, Keys b) { return MAX(a, b); }
#endif

INLINE Work key_in(Keys word, int part) {
  return PACK == 1 ? word : word >> part * KEY_BITS & 0xffffffffu >> (32 - KEY_BITS);
}
