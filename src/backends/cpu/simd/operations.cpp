// The operations of an expression, each on single samples as `expr::Op` defines it.
#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/operations.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

using expr::Op;

template <Op op, class T>
HWY_INLINE T unary(T a) {
  if constexpr (op == Op::abs) return std::abs(a);
  if constexpr (op == Op::sqrt) return std::sqrt(a);
  if constexpr (op == Op::floor) return std::floor(a);
  if constexpr (op == Op::trunc) return std::trunc(a);
  if constexpr (op == Op::rint) return std::rint(a);
}

template <class T>
constexpr int kCountMask = 8 * sizeof(T) - 1;

/// What signed and unsigned integers do alike. `T` is unsigned.
template <Op op, class T>
HWY_INLINE T wrapping(T a, T b) {
  const std::common_type_t<T, unsigned> wide =
      a;  // A small type would be promoted to a signed one.
  if constexpr (op == Op::add) return static_cast<T>(wide + b);
  if constexpr (op == Op::subtract) return static_cast<T>(wide - b);
  if constexpr (op == Op::multiply) return static_cast<T>(wide * b);
  if constexpr (op == Op::bit_and) return a & b;
  if constexpr (op == Op::bit_or) return a | b;
  if constexpr (op == Op::bit_xor) return a ^ b;
  if constexpr (op == Op::shift_left) return static_cast<T>(wide << (b & kCountMask<T>));
}

template <class T>
HWY_INLINE T shift_right(T a, T b) {
  return static_cast<T>(a >> (b & kCountMask<T>));
}

template <class T>
HWY_INLINE T quotient(T a, T b) {
  if (b == 0) return 0;
  if (std::is_signed_v<T> && b == static_cast<T>(-1)) {
    return static_cast<T>(0 - static_cast<std::uint64_t>(a));
  }
  return static_cast<T>(a / b);
}

template <Op op, class T>
HWY_INLINE T extreme(T a, T b) {
  const T first = (op == Op::min ? a < b : a > b) ? a : b;
  if constexpr (std::is_floating_point_v<T>) {
    // The two orders differ only for NaN and for zeros of both signs. Or-ing their bits keeps a
    // NaN and prefers -0; and-ing the signs instead prefers +0.
    using Bits = hwy::MakeUnsigned<T>;
    const auto one = __builtin_bit_cast(Bits, first);
    const auto other = __builtin_bit_cast(Bits, (op == Op::min ? b < a : b > a) ? b : a);
    const Bits signs_differ = op == Op::min ? 0 : (one ^ other) & hwy::SignMask<T>();
    return __builtin_bit_cast(T, (one | other) ^ signs_differ);
  }
  return first;
}

template <Op op, class T>
HWY_INLINE std::uint8_t compare(T a, T b) {
  if constexpr (op == Op::equal) return a == b;
  if constexpr (op == Op::less) return a < b;
  if constexpr (op == Op::less_equal) return a <= b;
}

template <class T>
HWY_INLINE T choose(std::uint8_t condition, T yes, T no) {
  return condition != 0 ? yes : no;
}

template <class T>
Step::Kernel operation_on(Op op) {
  using Bits = hwy::UnsignedFromSize<sizeof(T)>;
  if (op == Op::min) return elementwise<extreme<Op::min, T>>;
  if (op == Op::max) return elementwise<extreme<Op::max, T>>;
  if (op == Op::less) return elementwise<compare<Op::less, T>>;
  if (op == Op::less_equal) return elementwise<compare<Op::less_equal, T>>;
  if (op == Op::select) return elementwise<choose<Bits>>;
  if constexpr (std::is_floating_point_v<T>) {
    if (op == Op::equal) return elementwise<compare<Op::equal, T>>;
    if (op == Op::abs) return elementwise<unary<Op::abs, T>>;
    if (op == Op::sqrt) return elementwise<unary<Op::sqrt, T>>;
    if (op == Op::floor) return elementwise<unary<Op::floor, T>>;
    if (op == Op::trunc) return elementwise<unary<Op::trunc, T>>;
    if (op == Op::rint) return elementwise<unary<Op::rint, T>>;
  } else {
    if (op == Op::equal) return elementwise<compare<Op::equal, Bits>>;
    if (op == Op::add) return elementwise<wrapping<Op::add, Bits>>;
    if (op == Op::subtract) return elementwise<wrapping<Op::subtract, Bits>>;
    if (op == Op::multiply) return elementwise<wrapping<Op::multiply, Bits>>;
    if (op == Op::bit_and) return elementwise<wrapping<Op::bit_and, Bits>>;
    if (op == Op::bit_or) return elementwise<wrapping<Op::bit_or, Bits>>;
    if (op == Op::bit_xor) return elementwise<wrapping<Op::bit_xor, Bits>>;
    if (op == Op::shift_left) return elementwise<wrapping<Op::shift_left, Bits>>;
    if (op == Op::shift_right) return elementwise<shift_right<T>>;
    if (op == Op::divide) return elementwise<quotient<T>>;
  }
  return nullptr;
}

Step::Kernel operation(Op op, PixelType type) {
  return with_sample(type, [op](auto zero) { return operation_on<Stored<decltype(zero)>>(op); });
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(operation);

Step::Kernel find_operation(expr::Op op, PixelType type) {
  return HWY_DYNAMIC_DISPATCH(operation)(op, type);
}

}  // namespace voxmill::cpu
#endif
