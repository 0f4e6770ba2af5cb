// The look-up operator: map.cl with a load hook that goes on to consult the table. Operand ROW
// moves through the starts of the table's rows. KIND is 0 for an entry, 1 for a count and 2 for a
// match.

INLINE void consulting_hook(const Context* c, Samples samples, Offsets at, Work* result) {
  Key results[1];
  LOAD_PROGRAM;
  const Key key = results[0];
#define ENTRY_AT(position) c->entries[at.of[ROW] + (Position)(position)*NUMBER(entry_stride)]
#if KIND == 0
  *result = (u32)key < (u32)c->a->entry_count ? ENTRY_AT(key) : 0;
#else
  u32 found = 0;
  NO_UNROLL for (u32 power = (u32)c->a->top_power; power > 0; power /= 2) {
    if (found + power <= (u32)c->a->entry_count && ENTRY_AT(found + power - 1) <= key)
      found += power;
  }
  *result = KIND == 1 ? (i32)found : found > 0 && ENTRY_AT(found - 1) == key ? (i32)found - 1 : -1;
#endif
}

#define load_hook consulting_hook
