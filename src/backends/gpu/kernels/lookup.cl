// The look-up operator: map.cl with a load hook that goes on to consult the table. Operand ROW
// moves through the starts of the table's rows. KIND is 0 for an entry, 1 for a count, 2 for a
// match and 3 for a hashed key.

INLINE void consulting_hook(const Context* c, Samples samples, Offsets at, Work* result) {
  Key results[1];
  LOAD_PROGRAM;
  const Key key = results[0];
#define ENTRY_AT(position) c->entries[at.of[ROW] + (Position)(position)*NUMBER(entry_stride)]
#if KIND == 0
  *result = (u32)key < (u32)c->a->entry_count ? ENTRY_AT(key) : 0;
#elif KIND == 3
  union {
    i64 bits;
    Work value;
  } found = {0};
  const u32 count = (u32)c->a->entry_count;
  u32 place = (u32)((u64)key * (u64)c->a->spread >> (u32)c->a->shift) & ~1U;
  NO_UNROLL for (u32 left = count; left > 0; left -= 2, place = (place + 2) & (count - 1)) {
    const u64 held = ENTRY_AT(place);
    const i64 value = ENTRY_AT(place + 1);
    if (held != key && held != 0) continue;
    found.bits = value;
    break;
  }
  *result = found.value;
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
