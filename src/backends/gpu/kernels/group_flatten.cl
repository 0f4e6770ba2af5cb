// Grey reconstruction: points labels at their roots, and takes the settled places off the lists.
// A thread goes only so far, as a chain may be as long as the image. `progress` rises to
// `stamp` + 1 if a place is still open, and to `stamp` + 2 if the kernel must run again.

#define MOST_JUMPS 16

KERNEL {
  BEGIN(c);
  // The number that stay open, whether any is short of its root, and then their list.
  LOCAL_MEMORY(u32, cells);
  LOCAL u16* const kept = (LOCAL u16*)(cells + 2);
  const int count = c->counts[BLOCK];
  if (THREAD < 2) cells[THREAD] = 0;
  BARRIER();
  NO_UNROLL for (int i = THREAD; i < count; i += THREADS) {
    const u16 entry = OWN_LIST[i];
    const u32 place = FIRST_PLACE + entry;
    u32 label = cell_read(c->labels + place);
    int jumps = 0;
    NO_UNROLL for (; label != SETTLED && jumps < MOST_JUMPS; ++jumps) {
      const u32 above = cell_read(c->labels + label);
      if (above == label) break;
      cell_write(c->labels + place, label = above);
    }
    if (label == SETTLED) continue;
    if (jumps == MOST_JUMPS) local_increment(cells + 1);
    kept[local_increment(cells)] = entry;
    if (label == place) c->offers[place] = 0;
    if (label == place && IS_WIDE) c->aims[place] = 0;
  }
  GLOBAL_BARRIER();
  const int left = cells[0];
  NO_UNROLL for (int i = THREAD; i < left && left < count; i += THREADS) OWN_LIST[i] = kept[i];
  if (THREAD == 0 && count > 0) c->counts[BLOCK] = left;
  if (THREAD == 0 && left > 0) cell_max(c->progress, (u32)c->a->stamp + (cells[1] > 0 ? 2 : 1));
}
