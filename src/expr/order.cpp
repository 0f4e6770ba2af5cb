#include "voxmill/expr/order.hpp"

#include <cmath>

namespace voxmill::expr {
namespace {

std::uint64_t sign_bit(PixelType type) { return std::uint64_t{1} << (8 * size_of(type) - 1); }
std::uint64_t all_bits(PixelType type) { return sign_bit(type) * 2 - 1; }

// The bits to flip in every sample. A negative float has the bits below its sign flipped first.
std::uint64_t flips(PixelType type, Order order) {
  const std::uint64_t reversal = type == PixelType::boolean ? 1 : all_bits(type);
  return (is_signed(type) ? sign_bit(type) : 0) ^ (order == Order::descending ? reversal : 0);
}

Value flip(const Value& bits, std::uint64_t mask) { return mask == 0 ? bits : bits ^ mask; }

// Between a float's sign and magnitude and an order like two's complement; it undoes itself.
Value flip_negative(const Value& bits) {
  const PixelType type = bits.type();
  const Value sign =
      reinterpret(bits, integer_type(size_of(type), true)) >> (8 * size_of(type) - 1);
  return bits ^ (reinterpret(sign, type) >> 1);
}

}  // namespace

Value to_key(const Value& sample, Order order) {
  const PixelType type = sample.type();
  const Value bits = reinterpret(sample, key_type(type));
  if (!is_float(type)) return flip(bits, flips(type, order));
  return select(is_nan(sample), all_bits(type), flip(flip_negative(bits), flips(type, order)));
}

std::uint64_t key_of(PixelType type, long double number, Order order) {
  std::uint64_t bits = sample_bits(type, number);
  if (is_float(type)) {
    if (std::isnan(number)) return all_bits(type);
    if ((bits & sign_bit(type)) != 0) bits ^= sign_bit(type) - 1;
  }
  return bits ^ flips(type, order);
}

Value from_key(const Value& key, PixelType type, Order order) {
  const Value bits = flip(key, flips(type, order));
  if (type == PixelType::boolean) return convert(bits, type);
  return reinterpret(is_float(type) ? flip_negative(bits) : bits, type);
}

}  // namespace voxmill::expr
