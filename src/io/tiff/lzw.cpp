// Every string of LZW's table has been written before: it is one code's output and the byte after
// it. So the table holds places in the output, and a code is a short copy.
#include <algorithm>
#include <array>
#include <cstring>

#include "io/tiff/codecs.hpp"

namespace voxmill::io::tiff {
namespace {

constexpr std::uint32_t kClear = 256;
constexpr std::uint32_t kFirstFree = 258;
constexpr std::uint32_t kCodes = 4096;
constexpr std::int64_t kStep = 16;

constexpr auto kLiterals = [] {
  std::array<std::byte, kClear + kStep> all{};
  for (std::uint32_t i = 0; i < kClear; ++i) all[i] = static_cast<std::byte>(i);
  return all;
}();

struct String {
  const std::byte* start;
  std::int64_t length;
};

}  // namespace

std::int64_t decode_lzw(std::span<const std::byte> packed, std::span<std::byte> plain) {
  std::array<String, kCodes + 1> table;  // The last takes what a full table has no room for.
  for (std::uint32_t i = 0; i < kClear; ++i) table[i] = {&kLiterals[i], 1};
  std::byte* to = plain.data();
  std::byte* const end = to + plain.size();
  const std::uint64_t bits = 8 * packed.size();
  std::uint32_t next = kFirstFree;
  int width = 9;
  for (std::uint64_t bit = 0; bit + width <= bits;) {
    std::uint32_t word = 0;
    std::memcpy(&word, packed.data() + bit / 8, 4);
    const std::uint32_t code = __builtin_bswap32(word) << bit % 8 >> (32 - width);
    bit += width;
    if (code - kClear < 2) [[unlikely]] {
      if (code != kClear) break;
      next = kFirstFree;
      width = 9;
      continue;
    }
    if (code >= next) return -1;
    const auto [from, length] = table[code];
    if (length + kStep > end - to) [[unlikely]] {
      for (std::int64_t i = 0; i < std::min(length, end - to); ++i) to[i] = from[i];
      if (length >= end - to) return std::ssize(plain);
    } else {
      std::memmove(to, from, kStep);
      for (std::int64_t i = kStep; i < length; i += kStep) std::memmove(to + i, from + i, kStep);
      // The newest string ends with the byte that was only just written.
      if (code + 1 == next) to[length - 1] = from[length - 1];
    }
    table[next] = {to, length + 1};
    to += length;
    next += next < kCodes ? 1 : 0;
    if (next == 1U << width && width < 12) [[unlikely]]
      ++width;
  }
  return to - plain.data();
}

}  // namespace voxmill::io::tiff
