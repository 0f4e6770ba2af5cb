#pragma once

#include <bit>
#include <cstdint>

namespace voxmill::io {

/// The bits of the float32 that equals a float with a sign, `exponent_bits` and `fraction_bits`.
template <int exponent_bits, int fraction_bits>
std::uint32_t as_float32(std::uint32_t code) {
  constexpr std::uint32_t kBias = (1 << (exponent_bits - 1)) - 1;
  constexpr std::uint32_t kSignless = (1 << (exponent_bits + fraction_bits)) - 1;
  const std::uint32_t moved = (code & kSignless) << (23 - fraction_bits);
  const std::uint32_t sign = code >> (exponent_bits + fraction_bits) << 31;
  const std::uint32_t exponent = moved >> 23;
  if (exponent == 2 * kBias + 1) return sign | 0x7f800000 | moved;
  if (exponent > 0) return sign | (moved + ((127 - kBias) << 23));
  // A denormal is the least normal number with its fraction, less that number.
  constexpr std::uint32_t kLeast = (128 - kBias) << 23;
  const float value = std::bit_cast<float>(kLeast | moved) - std::bit_cast<float>(kLeast);
  return sign | std::bit_cast<std::uint32_t>(value);
}

inline float from_half(std::uint16_t bits) { return std::bit_cast<float>(as_float32<5, 10>(bits)); }

}  // namespace voxmill::io
