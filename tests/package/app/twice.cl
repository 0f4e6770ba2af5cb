KERNEL(twice, IN(u8, from), RAW_OUT(u16, to)) {
  PHASE {
    if (ITEM < ITEMS) to[ITEM] = 2 * from[ITEM];
  }
}
