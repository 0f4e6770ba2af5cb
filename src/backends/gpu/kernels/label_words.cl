// What label_rows.inc is written in, and atomic operations on its words. The host defines AT.

typedef int Layout;

// A table's head counts the searches that failed, the blocks that did nothing since some had, and
// the rows in each group of 2^group_bits slots.
enum { kRowsLost, kBlocksSkipped, kGroupCounts };

#ifdef __CUDA_ARCH__
#define ones_in __popcll
#define zeros_above(bits) __clzll((i64)(bits))
#define high_product __umul64hi
#define half_add atomicAdd
#define word_add atomicAdd
#define word_swap_if atomicCAS
#else
#define ones_in(bits) (int)popcount(bits)
#define zeros_above(bits) (int)clz(bits)
#define high_product mul_hi
#define half_add atomic_add
#define word_add atom_add
#define word_swap_if atom_cmpxchg
#endif

// `claim` sets a word that is still zero, and returns what it then holds. `raise` is a maximum.
#define WORD_OPERATIONS(SPACE, space)                                                   \
  INLINE u64 space##_read(SPACE u64* word) {                                            \
    return NVIDIA_GENERATION > 0 ? *(volatile SPACE u64*)word : word_add(word, (u64)0); \
  }                                                                                     \
  INLINE u64 space##_claim(SPACE u64* word, u64 value) {                                \
    u64 held = space##_read(word);                                                      \
    if (held == 0) held = word_swap_if(word, (u64)0, value);                            \
    return held == 0 ? value : held;                                                    \
  }                                                                                     \
  INLINE void space##_raise(SPACE u64* word, u64 value) {                               \
    for (u64 held = space##_read(word); held < value;) {                                \
      const u64 found = word_swap_if(word, held, value);                                \
      held = found == held ? value : found;                                             \
    }                                                                                   \
  }
WORD_OPERATIONS(LOCAL, local)
WORD_OPERATIONS(GLOBAL, global)
