// Sample types, and the operations of expressions that C does not spell in one operator.

typedef unsigned char u8;
typedef signed char i8;
typedef unsigned short u16;
typedef short i16;
typedef unsigned int u32;
typedef int i32;
typedef float f32;
typedef double f64;

// Positions, and offsets in samples. 32 bits where they are enough, as that saves registers.
typedef POSITION Position;

#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#define ALIGNED(bytes) __attribute__((aligned((bytes) < 16 ? (bytes) : 16)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

// NaN wins, and -0 is below +0: equal floats differ at most in the sign bit.
#define FLOAT_EXTREMES(T)                                            \
  INLINE T min_##T(T a, T b) {                                       \
    if (a == b) return T##_of_bits(bits_of_##T(a) | bits_of_##T(b)); \
    return a < b || a != a ? a : b;                                  \
  }                                                                  \
  INLINE T max_##T(T a, T b) {                                       \
    if (a == b) return T##_of_bits(bits_of_##T(a) & bits_of_##T(b)); \
    return a > b || a != a ? a : b;                                  \
  }
FLOAT_EXTREMES(f32)
FLOAT_EXTREMES(f64)
