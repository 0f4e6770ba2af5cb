// Two raw kernels, for kernel.cpp and kernel.py.

// The local binary pattern: a bit for each of a pixel's eight neighbours that is brighter. Its halo
// is 1, so it can run on tiles.
KERNEL(pattern, IN(u8, image), RAW_OUT(u8, codes), SCALAR(i32, margin)) {
  PHASE {
    if (ITEM >= ITEMS) continue;
    const Extent at = position_of(SHAPE(codes), ITEM);
    int code = 0;
    for (int dy = -1; dy <= 1; ++dy) {
      for (int dx = -1; dx <= 1; ++dx) {
        if (dy == 0 && dx == 0) continue;
        const int neighbour = image[index_at(SHAPE(image), at.t, at.z, at.y + dy, at.x + dx)];
        code = 2 * code + (neighbour > image[ITEM] + margin);
      }
    }
    codes[ITEM] = (u8)code;
  }
}

// How often each code occurs. It is global: each block counts its share in local memory first.
KERNEL(count, IN(u8, codes), OUT(u64, counts)) {
  PER_BLOCK(u32, own)[256];
  PHASE {
    for (int k = THREAD; k < 256; k += THREADS) own[k] = 0;
  }
  PHASE {
    for (i64 k = ITEM; k < COUNT(codes); k += ITEMS) local_add_u32(&own[codes[k]], 1);
  }
  PHASE {
    for (int k = THREAD; k < 256; k += THREADS) global_add_u64(&counts[k], own[k]);
  }
}
