// Medians of 3x3 and 3x3x3 from sorting networks that share work between neighbours, in the
// language that C++ and the GPU dialect share. The includer defines INLINE, UNROLL, the type Keys
// (one key or a vector of them), and lower(a, b) and higher(a, b) on it.
//
// Each plane's nine keys are sorted once and serve three outputs. Two neighbouring planes are
// merged once and serve two outputs, one with the plane before them and one with the plane after.

INLINE void order_pair(Keys* keys, int a, int b) {
  const Keys low = lower(keys[a], keys[b]);
  keys[b] = higher(keys[a], keys[b]);
  keys[a] = low;
}

INLINE void sort_three(Keys* keys) {
  order_pair(keys, 0, 1);
  order_pair(keys, 1, 2);
  order_pair(keys, 0, 1);
}

INLINE Keys middle_of_three(Keys a, Keys b, Keys c) {
  return higher(lower(a, b), lower(higher(a, b), c));
}

// The median of three sorted triples, stored one after another.
INLINE Keys middle_of_triples(const Keys* k) {
  return middle_of_three(higher(higher(k[0], k[3]), k[6]), middle_of_three(k[1], k[4], k[7]),
                         lower(lower(k[2], k[5]), k[8]));
}

// Sorts three sorted triples, stored one after another.
INLINE void sort_triples(Keys* k) {
  UNROLL for (int i = 0; i < 3; ++i) {
    order_pair(k, i, i + 3);
    order_pair(k, i + 3, i + 6);
    order_pair(k, i, i + 3);
  }
  order_pair(k, 1, 3);
  order_pair(k, 5, 7);
  order_pair(k, 2, 6);
  order_pair(k, 4, 6);
  order_pair(k, 2, 4);
  order_pair(k, 2, 3);
  order_pair(k, 5, 6);
}

// Ranks 4 to 13 of two sorted nines: no other can be the median once a third nine joins them.
// This is Batcher's odd-even merge; the compiler drops what the ten do not need.
INLINE void merge_middles(const Keys* a, const Keys* b, Keys* middles) {
  Keys k[18];
  UNROLL for (int i = 0; i < 9; ++i) {
    k[i] = a[i];
    k[i + 9] = b[i];
  }
  // As two runs of sixteen, with seven lowest values before and seven highest after.
  UNROLL for (int i = 0; i < 2; ++i) order_pair(k, i, i + 16);
  UNROLL for (int level = 3; level >= 0; --level) {
    UNROLL for (int i = 0; i < 18; ++i) {
      const int step = 1 << level;
      if (((i + 7) & step) != 0 && i + step < 18) order_pair(k, i, i + step);
    }
  }
  UNROLL for (int i = 0; i < 10; ++i) middles[i] = k[i + 4];
}

// The median of 27 keys, from the middles of two planes and the sorted third.
INLINE Keys middle_of_planes(const Keys* middles, const Keys* plane) {
  Keys middle = middles[9];
  UNROLL for (int i = 0; i < 9; ++i) middle = lower(middle, higher(middles[i], plane[8 - i]));
  return middle;
}
