// The part of the kernel dialect that is the same for CUDA, OpenCL and the CPU. docs/kernels.md is
// its manual. `vm_call.word` holds what the engine passes to a launch.

typedef unsigned char b8;
typedef unsigned char u8;
typedef signed char i8;
typedef unsigned short u16;
typedef short i16;
typedef unsigned int u32;
typedef int i32;
typedef float f32;
typedef double f64;

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(a, low, high) MIN(MAX(a, low), high)

typedef struct {
  i64 t, z, y, x, c;
} Extent;

INLINE Extent vm_extent(i64 t, i64 z, i64 y, i64 x, i64 c) {
  const Extent extent = {t, z, y, x, c};
  return extent;
}

#define VM_EXTENT(k)                                                                              \
  vm_extent(vm_call.word[k], vm_call.word[(k) + 1], vm_call.word[(k) + 2], vm_call.word[(k) + 3], \
            vm_call.word[(k) + 4])

// The first sample of a block, where `across` blocks of `sides` cover each time point.
INLINE Extent vm_corner(u32 block, Extent across, Extent sides) {
  const u32 row = block / (u32)across.x;
  const u32 plane = row / (u32)across.y;
  return vm_extent(plane / (u32)across.z, plane % (u32)across.z * sides.z,
                   row % (u32)across.y * sides.y, block % (u32)across.x * sides.x, 0);
}

#define BLOCKS (vm_call.word[0])
#define ITEMS (vm_call.word[1])
#define ITEM (BLOCK * THREADS + THREAD)
#define ORIGIN VM_EXTENT(2)
#define CORNER                                                                              \
  vm_corner((u32)BLOCK, vm_extent(1, vm_call.word[7], vm_call.word[8], vm_call.word[9], 1), \
            vm_extent(1, BLOCK_Z, BLOCK_Y, BLOCK_X, 1))

#define SHAPE(array) vm_shape_##array
#define COUNT(array) \
  (SHAPE(array).t * SHAPE(array).z * SHAPE(array).y * SHAPE(array).x * SHAPE(array).c)

// The index of the first channel at a position, which is first moved to the nearest one inside.
INLINE i64 index_at(Extent shape, i64 t, i64 z, i64 y, i64 x) {
  const i64 plane = CLAMP(t, 0, shape.t - 1) * shape.z + CLAMP(z, 0, shape.z - 1);
  return ((plane * shape.y + CLAMP(y, 0, shape.y - 1)) * shape.x + CLAMP(x, 0, shape.x - 1)) *
         shape.c;
}

INLINE Extent position_of(Extent shape, i64 index) {
  const i64 pixel = index / shape.c;
  const i64 row = pixel / shape.x;
  const i64 plane = row / shape.y;
  return vm_extent(plane / shape.z, plane % shape.z, row % shape.y, pixel % shape.x,
                   index % shape.c);
}

// The low word of a * b + c + *carry, whose high word becomes the carry. It cannot overflow.
INLINE u32 mul_add_u32(u32 a, u32 b, u32 c, u32* carry) {
  const u64 sum = (u64)a * b + c + *carry;
  *carry = (u32)(sum >> 32);
  return (u32)sum;
}

INLINE u64 mul_add_u64(u64 a, u64 b, u64 c, u64* carry) {
  const u64 partial = a * b + c;
  const u64 sum = partial + *carry;
  *carry = mul_hi_u64(a, b) + (partial < c) + (sum < partial);
  return sum;
}

VM_ATOMICS_32(u32)
VM_ATOMICS_32(i32)
VM_ATOMICS_64(u64)
VM_ATOMICS_64(i64)
