// A union-find that many threads work on at once. A node's cell holds its parent, which is a lower
// node, or for a root ROOT plus a number of the user's. With IS_LOCAL the cells are local memory.

#define ROOT 0x80000000u

#if IS_LOCAL
typedef LOCAL u32* Cells;
#else
typedef GLOBAL u32* Cells;
#endif

#ifdef __CUDA_ARCH__
#define count_of __popc
#define cell_swap_if atomicCAS
#define cell_add atomicAdd
#define cell_max atomicMax
#define cell_min atomicMin
#else
#define count_of popcount
#define cell_swap_if atomic_cmpxchg
#define cell_add atomic_add
#define cell_max atomic_max
#define cell_min atomic_min
#endif

// A parent that is out of date is still an ancestor, so where words are known not to tear, they are
// left to the caches.
#if NVIDIA_GENERATION > 0
#define cell_read(cell) (*(cell))
#define cell_write(cell, value) (*(cell) = (value))
#else
#define cell_read(cell) atomic_or(cell, 0u)
#define cell_write(cell, value) atomic_xchg(cell, value)
#endif

// Halves the path on its way.
INLINE u32 find_root(Cells parents, u32 node) {
  for (u32 up = cell_read(parents + node); up < ROOT;) {
    const u32 above = cell_read(parents + up);
    if (above < ROOT) cell_write(parents + node, above);
    node = up;
    up = above;
  }
  return node;
}

INLINE void unite(Cells parents, u32 a, u32 b) {
  while (a < ROOT) {
    const u32 one = find_root(parents, a);
    const u32 other = find_root(parents, b);
    if (one == other) return;
    b = MIN(one, other);
    a = cell_swap_if(parents + MAX(one, other), ROOT, b);
  }
}

// Makes the root its parent, and returns that. While nodes are only flattened, no step is lost.
INLINE u32 flatten(Cells parents, u32 node) {
  u32 up = cell_read(parents + node);
  if (up >= ROOT) return node;
  for (u32 above; (above = cell_read(parents + up)) < ROOT; up = above)
    cell_write(parents + node, above);
  return up;
}
