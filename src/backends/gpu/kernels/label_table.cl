// The hash tables of a per-label reduction, which start as zeros. A slot is taken by claiming its
// label and then its tag, so no thread waits for another.
//
// The output has a head, then 2^slot_bits slots of a label, a tag and the number of a row, and then
// room for `capacity` rows. A block first gathers in a cache of 2^CACHE_BITS rows.

#define WORDS AT(kFieldCount)
#define MOST_PROBES 32
#define MOST_CACHE_PROBES 3

// The head counts the rows that were asked for, the searches that failed, and the blocks that
// found the table too small and so did nothing.
enum { kRowsTaken, kRowsLost, kBlocksSkipped, kHeadWords };

// Whether the word takes the carry of the one before.
#define CONTINUES(word) (CARRIES >> (word)&1)

INLINE int is_full(const Context* c) {
  return global_read(c->out + kRowsTaken) > (u64)c->a->capacity;
}

// Null if there is no room.
INLINE GLOBAL u64* find_row(const Context* c, u64 label, u64 tag) {
  const int bits = (int)c->a->slot_bits;
  u64 place = first_slot(label, tag, bits);
  NO_UNROLL for (int probe = 0; probe < MOST_PROBES; ++probe, place += slot_step(label, tag)) {
    GLOBAL u64* const slot = c->out + kHeadWords + 3 * (place & low_bits(bits));
    if (global_claim(slot, label) != label || global_claim(slot + 1, tag) != tag) continue;
    u64 number = global_read(slot + 2);
    u64 taken = 0;
    if (number == 0) {
      // If another thread is first, this row stays empty.
      taken = word_add(c->out + kRowsTaken, (u64)1) + 1;
      number = global_claim(slot + 2, taken);
    }
    if (number > (u64)c->a->capacity) return 0;
    GLOBAL u64* const row = c->out + kHeadWords + ((u64)3 << bits) + (number - 1) * WORDS;
    if (number == taken) {
      row[kLabelField] = order_key(label, LABEL_WIDTH, LABEL_KIND);
      row[kTagField] = tag;
    }
    return row;
  }
  word_add(c->out + kRowsLost, (u64)1);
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
