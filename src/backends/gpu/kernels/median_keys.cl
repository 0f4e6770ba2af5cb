// The keys of selection networks. With PACK 2, a word holds two short keys, of different outputs.

typedef Work Keys;

INLINE Keys lower(Keys a, Keys b) {
#if PACK == 2
  return min_halves(a, b);
#else
  return MIN(a, b);
#endif
}

INLINE Keys higher(Keys a, Keys b) {
#if PACK == 2
  return max_halves(a, b);
#else
  return MAX(a, b);
#endif
}
