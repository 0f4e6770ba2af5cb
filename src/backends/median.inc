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

// Batcher's odd-even merge of two sorted runs of `count` keys, at most 16, stored one after the
// other. They are taken as runs of 1 << `levels`, with lowest keys before and highest keys after.
// The compiler drops what no result needs.
INLINE void merge_runs(Keys* k, int count, int levels) {
  UNROLL for (int level = 4; level >= 0; --level) {
    UNROLL for (int i = 0; i < 32; ++i) {
      const int step = 1 << level;
      const int is_paired = level == levels || ((i + (1 << levels) - count) & step) != 0;
      if (level <= levels && is_paired && i + step < 2 * count) order_pair(k, i, i + step);
    }
  }
}

// The median of `count` + 1 sorted keys and a sorted run of `count`.
INLINE Keys middle_of_runs(const Keys* middles, const Keys* run, int count) {
  Keys middle = middles[count];
  UNROLL for (int i = 0; i < 9; ++i) {
    if (i < count) middle = lower(middle, higher(middles[i], run[count - 1 - i]));
  }
  return middle;
}

// Ranks 4 to 13 of two sorted nines: no other can be the median once a third nine joins them.
INLINE void merge_middles(const Keys* a, const Keys* b, Keys* middles) {
  Keys k[18];
  UNROLL for (int i = 0; i < 9; ++i) {
    k[i] = a[i];
    k[i + 9] = b[i];
  }
  merge_runs(k, 9, 4);
  UNROLL for (int i = 0; i < 10; ++i) middles[i] = k[i + 4];
}
