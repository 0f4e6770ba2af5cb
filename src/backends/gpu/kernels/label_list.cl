// Lists the rows of the hash table `slots` in its order, with order keys for labels. A block takes
// a group of slots, and each thread a stretch of them.

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(u64, cells);
  const Position words = NUMBER(row_words);
  const Position stretch = ((Position)1 << c->a->group_bits) / THREADS;
  GLOBAL const u64* row =
      c->slots + c->a->head_words + ((i64)BLOCK * THREADS + THREAD) * stretch * words;
  const Position length = c->slots[kGroupCounts + BLOCK] > 0 ? stretch : 0;
  u64 own = 0;
  for (Position k = 0; k < length; ++k) own += row[k * words + kTagField] != 0;
  u64 earlier = 0;
  for (int group = THREAD; group < (int)BLOCK; group += THREADS)
    earlier += c->slots[kGroupCounts + group];
  u64 first = 0;
  sum_before(cells, earlier, &first);
  u64 in_group = 0;
  GLOBAL u64* to = c->rows + (first + sum_before(cells, own, &in_group)) * words;
  for (Position k = 0; k < length; ++k, row += words) {
    if (row[kTagField] == 0) continue;
    to[kLabelField] = order_key(row[kLabelField], (int)c->a->label_width, (int)c->a->label_kind);
    for (Position word = kTagField; word < words; ++word) to[word] = row[word];
    to += words;
  }
}
