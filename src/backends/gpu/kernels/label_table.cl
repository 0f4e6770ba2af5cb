// The hash tables of a per-label reduction, which start as zeros. A slot is a row, and is taken by
// claiming its label and then its tag, so no thread waits for another.
//
// `slots` has the head of label_words.cl and then 2^slot_bits rows, whose labels are no order
// keys yet. A block first gathers in a cache of 2^CACHE_BITS rows.

#define WORDS AT(kFieldCount)
#define MOST_PROBES 24
#define MOST_CACHE_PROBES 3

// Whether the word takes the carry of the one before.
#define CONTINUES(word) (CARRIES >> (word)&1)

// Null if there is no room. Small labels with the first tag lie in their order.
INLINE GLOBAL u64* find_row(const Context* c, u64 label, u64 tag) {
  const int bits = (int)c->a->slot_bits;
  u64 place = first_slot(label, tag - tag_of(0, 0, (int)c->a->usual_bin), bits);
  NO_UNROLL for (int probe = 0; probe < MOST_PROBES; ++probe, place += slot_step(label, tag)) {
    const u64 slot = place & low_bits(bits);
    GLOBAL u64* const row = c->slots + c->a->head_words + slot * WORDS;
    if (global_claim(row + kLabelField, label) != label) continue;
    u64 held = global_read(row + kTagField);
    if (held == 0) held = word_swap_if(row + kTagField, (u64)0, tag);
    if (held == 0) word_add(c->slots + kGroupCounts + (slot >> c->a->group_bits), (u64)1);
    if (held == 0 || held == tag) return row;
  }
  word_add(c->slots + kRowsLost, (u64)1);
  return 0;
}

INLINE void add_to_table(const Context* c, const u64* row) {
  GLOBAL u64* const to = find_row(c, row[kLabelField], row[kTagField]);
  if (to == 0) return;
  u64 carry = 0;
  UNROLL for (int k = kCountField; k < AT(kBoundFields); ++k) {
    const u64 term = row[k] + (CONTINUES(k) ? carry : 0);
    carry = term < row[k];
    if (term != 0) carry = word_add(to + k, term) + term < term;
  }
  UNROLL for (int k = AT(kBoundFields); k < WORDS; ++k) global_raise(to + k, row[k]);
}

// In halves, since local memory adds only those at once. False if there is no room.
INLINE int add_to_cache(LOCAL u64* cache, const u64* row) {
  const u64 label = row[kLabelField];
  const u64 tag = row[kTagField];
  u32 place = ((u32)(label ^ label >> 32) + (u32)(tag + (tag >> 25)) * 40503u) * 0x9e3779b9u;
  LOCAL u64* to = 0;
  int has_room = 0;
  NO_UNROLL for (int probe = 0; probe < MOST_CACHE_PROBES && !has_room; ++probe) {
    to = cache + (place >> (32 - CACHE_BITS)) * WORDS;
    has_room = local_claim(to, label) == label && local_claim(to + 1, tag) == tag;
    place += 1u << (32 - CACHE_BITS);
  }
  if (!has_room) return 0;
  u32 carry = 0;
  UNROLL for (int k = 2 * kCountField; k < 2 * AT(kBoundFields); ++k) {
    const u32 part = (u32)(row[k / 2] >> k % 2 * 32);
    const u32 term = part + (k % 2 != 0 || CONTINUES(k / 2) ? carry : 0);
    carry = term < part;
    if (term != 0) carry = half_add((LOCAL u32*)to + k, term) + term < term;
  }
  UNROLL for (int k = AT(kBoundFields); k < WORDS; ++k) local_raise(to + k, row[k]);
  return 1;
}

INLINE void empty_cache(const Context* c, LOCAL const u64* cache) {
  NO_UNROLL for (int place = THREAD; place < 1 << CACHE_BITS; place += THREADS) {
    if (cache[place * WORDS + kTagField] == 0) continue;
    u64 row[WORDS];
    UNROLL for (int k = 0; k < WORDS; ++k) row[k] = cache[place * WORDS + k];
    add_to_table(c, row);
  }
}
