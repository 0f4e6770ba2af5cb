// Connected components, third: leaves in the roots what the answer needs, in some of these stages.
// `tallies` starts as zeros: the most components of a frame, and then for each frame the size of
// its largest and the inverse of that one's root.

#define FLATTEN 0
#define RANK 1   // Flattens too. A root gets its place among its region's, and `sums` their count.
#define TOTAL 2  // A block for each frame turns `sums` into the count before each region.
#define MARK 3
#define WEIGH 4
#define ELECT 5

#define FRAME_TALLIES (c->tallies + 1 + 2 * own_word(c).frame)

// This thread's share of `count` things, as a stretch.
#define EACH_OF_SHARE(k, count)                                           \
  for (u32 share = ((count) + THREADS - 1) / THREADS, k = THREAD * share, \
           end = MIN(k + share, count);                                   \
       k < end; ++k)

// Takes the lowest run's part off `bits`, whose count it gives, and finds that run's root.
INLINE u32 take_run(const Context* c, Word word, Bits* bits, u32* root) {
  const Bits begins = c->starts[word.index];
  const u32 node = c->firsts[word.index] - 1 + count_of(begins & up_to_lowest(*bits));
  const u32 parent = cell_read(c->parents + node);
  const Bits part = in_lowest_run(*bits, begins);
  *root = MIN(parent, node);
  *bits ^= part;
  return count_of(part);
}

INLINE void add_weight(const Context* c, u32 root, u32 weight) {
  const u32 total = cell_add(c->parents + root, weight) + weight - ROOT;
  if (ELECTS && total > cell_read(FRAME_TALLIES)) cell_max(FRAME_TALLIES, total);
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(u32, cells);
#if STAGE == FLATTEN || STAGE == RANK
  const u32 count = c->counts[BLOCK];
  for (u32 k = THREAD; k < count; k += THREADS) flatten(c->parents, FIRST_NODE + k);
#endif
#if STAGE == RANK
  GLOBAL u32* const own = c->parents + FIRST_NODE;
  u32 roots = 0;
  EACH_OF_SHARE(k, count) roots += cell_read(own + k) >= ROOT;
  u32 rank = sum_before(cells, roots);
  if (THREAD == THREADS - 1) c->sums[BLOCK] = rank + roots;
  EACH_OF_SHARE(k, roots > 0 ? count : 0) {
    if (cell_read(own + k) >= ROOT) cell_write(own + k, ROOT + rank++);
  }
#elif STAGE == TOTAL
  const u32 count = (u32)c->a->regions;
  GLOBAL u32* const own = c->sums + (Position)BLOCK * count;
  u32 roots = 0;
  EACH_OF_SHARE(k, count) roots += own[k];
  u32 sum = sum_before(cells, roots);
  EACH_OF_SHARE(k, count) {
    const u32 more = own[k];
    own[k] = sum;
    sum += more;
  }
  if (CHECKS && THREAD == THREADS - 1) cell_max(c->tallies, sum);
#elif STAGE == MARK
  const Word word = own_word(c);
  for (Bits bits = word.exists ? c->marks[word.index] : 0, root; bits != 0;) {
    take_run(c, word, &bits, &root);
    if (cell_read(c->parents + root) == ROOT) cell_write(c->parents + root, ROOT + 1);
  }
#elif STAGE == WEIGH
  // The first root to claim a slot is summed in the block, which spares a large one's cell.
  const Word word = own_word(c);
  cells[THREAD] = ROOT;
  cells[THREADS + THREAD] = 0;
  BARRIER();
  for (Bits bits = word.exists ? c->members[word.index] : 0, root; bits != 0;) {
    const u32 weight = take_run(c, word, &bits, &root);
    const u32 slot = (root * 0x9e3779b1u >> 16) % THREADS;
    const u32 owner = cell_swap_if(cells + slot, ROOT, root);
    if (owner == ROOT || owner == root) {
      cell_add(cells + THREADS + slot, weight);
    } else {
      add_weight(c, root, weight);
    }
  }
  BARRIER();
  if (cells[THREAD] != ROOT) add_weight(c, cells[THREAD], cells[THREADS + THREAD]);
#elif STAGE == ELECT
  const u32 largest = ROOT + cell_read(FRAME_TALLIES);
  for (u32 k = THREAD; k < c->counts[BLOCK]; k += THREADS) {
    const u32 node = FIRST_NODE + k;
    if (c->parents[node] == largest && ~node > cell_read(FRAME_TALLIES + 1))
      cell_max(FRAME_TALLIES + 1, ~node);
  }
#endif
}
