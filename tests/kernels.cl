// Raw kernels that use all of the dialect, for the C++ and the Python tests. KERNEL(in a comment)

#ifndef STEP
#define STEP 1
#endif

CONSTANT u32 primes[4] = {2, 3, 5, 7};

KERNEL(scale, IN(T, from), RAW_OUT(T, to), SCALAR(T, factor)) {
  PHASE {
    if (ITEM < ITEMS) to[ITEM] = from[ITEM] * factor + STEP;
  }
}

// Local, with a table, coordinates, and outputs of different channels.
KERNEL(cross, IN(i16, image), TABLE(i32, weights), RAW_OUT(i32, sums), OUT(i64, places)) {
  PHASE {
    if (ITEM >= ITEMS) continue;
    const Extent at = position_of(SHAPE(sums), ITEM);
    sums[ITEM] = weights[0] * image[index_at(SHAPE(image), at.t, at.z - 1, at.y, at.x)] +
                 weights[1] * image[index_at(SHAPE(image), at.t, at.z, at.y + 1, at.x)] +
                 weights[2] * image[index_at(SHAPE(image), at.t, at.z, at.y, at.x - 1)];
    places[2 * ITEM] = ORIGIN.y + at.y;
    places[2 * ITEM + 1] = ORIGIN.x + at.x;
  }
}

#ifdef BLOCK_X
// The sum of 3x3 pixels, through local memory.
KERNEL(box, IN(u8, image), RAW_OUT(u16, sums)) {
  PER_BLOCK(u8, patch)[BLOCK_Y + 2][BLOCK_X + 2];
  const Extent corner = CORNER;
  PHASE {
    for (int k = THREAD; k < (BLOCK_Y + 2) * (BLOCK_X + 2); k += THREADS) {
      const int y = k / (BLOCK_X + 2), x = k % (BLOCK_X + 2);
      patch[y][x] =
          image[index_at(SHAPE(image), corner.t, corner.z, corner.y + y - 1, corner.x + x - 1)];
    }
  }
  PHASE {
    for (int k = THREAD; k < BLOCK_Y * BLOCK_X; k += THREADS) {
      const int y = k / BLOCK_X, x = k % BLOCK_X;
      if (corner.y + y >= SHAPE(sums).y || corner.x + x >= SHAPE(sums).x) continue;
      int sum = 0;
      UNROLL for (int n = 0; n < 9; ++n) sum += patch[y + n / 3][x + n % 3];
      sums[index_at(SHAPE(sums), corner.t, corner.z, corner.y + y, corner.x + x)] = (u16)sum;
    }
  }
}
#endif

// Running sums within each block: phases in a loop, and a value that lasts across them.
KERNEL(running, IN(i64, values), RAW_OUT(i64, sums)) {
  PER_BLOCK(i64, shared)[THREADS];
  PER_THREAD(i64, sum);
  PHASE { shared[THREAD] = OWN(sum) = ITEM < ITEMS ? values[ITEM] : 0; }
  for (int gap = 1; gap < THREADS; gap *= 2) {
    PHASE { OWN(sum) += THREAD >= gap ? shared[THREAD - gap] : 0; }
    PHASE { shared[THREAD] = OWN(sum); }
  }
  PHASE {
    if (ITEM < ITEMS) sums[ITEM] = OWN(sum);
  }
}

#define PASTE(a, b) a##b
#define ATOMIC(name, type) PASTE(name, type)

// `cells` are the sum, the least, the largest, the and, the or, a maximum by hand, and a mark.
KERNEL(atomics, IN(T, values), INOUT(T, cells)) {
  PER_BLOCK(T, own)[7];
  PHASE {
    if (THREAD < 7) own[THREAD] = THREAD == 0 ? 0 : values[0];
  }
  PHASE {
    if (ITEM >= COUNT(values)) continue;
    const T value = values[ITEM];
    ATOMIC(local_add_, T)(&own[0], value);
    ATOMIC(local_min_, T)(&own[1], value);
    ATOMIC(local_max_, T)(&own[2], value);
    ATOMIC(local_and_, T)(&own[3], value);
    ATOMIC(local_or_, T)(&own[4], value);
    for (T seen = values[0]; seen < value;) seen = ATOMIC(local_cas_, T)(&own[5], seen, value);
    ATOMIC(local_swap_, T)(&own[6], 9);
  }
  PHASE {
    if (THREAD != 0) continue;
    ATOMIC(global_add_, T)(&cells[0], own[0]);
    ATOMIC(global_min_, T)(&cells[1], own[1]);
    ATOMIC(global_max_, T)(&cells[2], own[2]);
    ATOMIC(global_and_, T)(&cells[3], own[3]);
    ATOMIC(global_or_, T)(&cells[4], own[4]);
    for (T seen = values[0]; seen < own[5];) seen = ATOMIC(global_cas_, T)(&cells[5], seen, own[5]);
    ATOMIC(global_swap_, T)(&cells[6], own[6]);
  }
}

KERNEL(wide, IN(u64, a), IN(u64, b), RAW_OUT(u64, rows), SCALAR(u64, c)) {
  PHASE {
    if (ITEM >= ITEMS) continue;
    GLOBAL u64* row = rows + 8 * ITEM;
    u64 carry = c;
    u32 small_carry = (u32)c;
    row[0] = mul_add_u64(a[ITEM], b[ITEM], c, &carry);
    row[1] = carry;
    row[2] = mul_add_u32((u32)a[ITEM], (u32)b[ITEM], (u32)c, &small_carry);
    row[3] = small_carry;
    row[4] = mul_hi_u32(a[ITEM], b[ITEM]);
    row[5] = 100 * leading_zeros_u64(a[ITEM]) + leading_zeros_u32(a[ITEM]);
    row[6] = 100 * count_ones_u64(a[ITEM]) + count_ones_u32(a[ITEM]);
    row[7] = primes[ITEM % 4] * BLOCKS;
  }
}

INLINE f32 norm_of(f32 a, f32 b) { return F32(sqrt)(a * a + b) / b; }

KERNEL(floats, IN(f32, a), RAW_OUT(f32, norms), RAW_OUT(f64, doubled), SCALAR(f32, b)) {
  PHASE {
    if (ITEM >= ITEMS) continue;
    norms[ITEM] = MIN(norm_of(f32_of_bits(bits_of_f32(a[ITEM])), b), INFINITY);
    doubled[ITEM] = fma(f64_of_bits(bits_of_f64((f64)a[ITEM])), 2.0, floor((f64)b));
  }
}

KERNEL(reverse, IN(i32, from), RAW_OUT(i32, to), OUT(i64, total)) {
  PHASE {
    if (ITEM >= ITEMS) continue;
    to[ITEM] = from[ITEMS - 1 - ITEM];
    global_add_i64(total, from[ITEM]);
  }
}
