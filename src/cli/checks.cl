// The raw kernel of `voxmill selftest`: local memory, atomics and a wide multiply.
KERNEL(scatter, IN(u64, values), OUT(u64, counts)) {
  PER_BLOCK(u32, own)[THREADS];
  PHASE { own[THREAD] = 0; }
  PHASE {
    if (ITEM >= COUNT(values)) continue;
    u64 high = 0;
    const u64 low = mul_add_u64(values[ITEM], values[ITEM], 1, &high);
    local_add_u32(&own[(low ^ high) % THREADS], 1);
  }
  PHASE { global_add_u64(&counts[THREAD], own[THREAD]); }
}
