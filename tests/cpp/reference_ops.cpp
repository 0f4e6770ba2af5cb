#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>

#include "reference.hpp"

namespace voxmill::test {
namespace {

using expr::Op;
__extension__ using Wide = __int128;

template <class T>
Bits bits_of(T sample) {
  Bits bits = 0;
  std::memcpy(&bits, &sample, sizeof sample);
  return bits;
}

template <class T>
T sample_of(Bits bits) {
  T sample{};
  std::memcpy(&sample, &bits, sizeof sample);
  return sample;
}

/// A long double holds every sample exactly.
Bits convert(long double number, PixelType to) {
  return with_sample(to, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      number =
          std::clamp<long double>(std::isnan(number) ? 0 : std::rint(number),
                                  std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
    }
    return bits_of(static_cast<T>(number));
  });
}

template <class T>
T on_floats(Op op, T a, T b, T c) {
  switch (op) {
    case Op::abs:
      return std::abs(a);
    case Op::sqrt:
      return std::sqrt(a);
    case Op::floor:
      return std::floor(a);
    case Op::trunc:
      return std::trunc(a);
    case Op::rint:
      return std::nearbyint(a);
    case Op::add:
      return a + b;
    case Op::subtract:
      return a - b;
    case Op::multiply:
      return a * b;
    case Op::divide:
      return a / b;
    case Op::fma:
      return std::fma(a, b, c);
    default:
      if (std::isnan(a) || std::isnan(b)) return std::numeric_limits<T>::quiet_NaN();
      return (a < b || (a == b && std::signbit(a))) == (op == Op::min) ? a : b;
  }
}

Wide on_integers(Op op, Wide a, Wide b, int width) {
  const auto count = static_cast<int>(b & (width - 1));
  switch (op) {
    case Op::add:
      return a + b;
    case Op::subtract:
      return a - b;
    case Op::multiply:
      return static_cast<Bits>(a) * static_cast<Bits>(b);
    case Op::divide:
      return b == 0 ? 0 : a / b;
    case Op::min:
      return std::min(a, b);
    case Op::max:
      return std::max(a, b);
    case Op::bit_and:
      return a & b;
    case Op::bit_or:
      return a | b;
    case Op::bit_xor:
      return a ^ b;
    case Op::shift_left:
      return a << count;
    case Op::shift_right:
      return a >> count;
    default:
      throw std::logic_error("not an operation on integers");
  }
}

}  // namespace

Bits apply(Op op, PixelType to, PixelType from, Bits a, Bits b, Bits c) {
  const Bits mask = ~Bits{0} >> (64 - 8 * size_of(to));
  if (op == Op::reinterpret) return a & mask;
  if (op == Op::select) return a != 0 ? b : c;
  return with_sample(from, [&]<class T>(T) -> Bits {
    const T x = sample_of<T>(a);
    const T y = sample_of<T>(b);
    if (op == Op::convert) return convert(x, to);
    if (op == Op::equal) return x == y;
    if (op == Op::less) return x < y;
    if (op == Op::less_equal) return x <= y;
    if constexpr (std::is_floating_point_v<T>) {
      return bits_of(on_floats(op, x, y, sample_of<T>(c)));
    } else {
      return static_cast<Bits>(on_integers(op, x, y, 8 * sizeof(T))) & mask;
    }
  });
}

}  // namespace voxmill::test
