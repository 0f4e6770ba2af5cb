// Every string of LZW's table has been written before: it is one code's output and the byte after
// it. So the table holds places in the output, and a code is a short copy.
#include <algorithm>
#include <array>
#include <cstring>

#include "core/job.hpp"
#include "io/tiff/codecs.hpp"

namespace voxmill::io::tiff {
namespace {

constexpr std::uint32_t kClear = 256;
constexpr std::uint32_t kFirstFree = 258;
constexpr std::uint32_t kCodes = 4096;
constexpr std::int64_t kStep = 16;
constexpr std::int64_t kWindowBytes = 1 << 16;
// Of output, at least, between the restarts of an index.
constexpr std::int64_t kRestartBytes = 1 << 14;

constexpr auto kLiterals = [] {
  std::array<std::byte, kClear + kStep> all{};
  for (std::uint32_t i = 0; i < kClear; ++i) all[i] = static_cast<std::byte>(i);
  return all;
}();

struct String {
  const std::byte* start;
  std::int64_t length;
};

std::uint32_t code_at(const std::byte* packed, std::uint64_t bit, int width) {
  std::uint32_t word = 0;
  std::memcpy(&word, packed + bit / 8, 4);
  return __builtin_bswap32(word) << bit % 8 >> (32 - width);
}

/// Codes get wider as the table fills, until it is full.
void count_string(std::uint32_t& next, int& width) {
  next += next < kCodes ? 1 : 0;
  if (next == 1U << width && width < 12) [[unlikely]]
    ++width;
}

}  // namespace

std::int64_t decode_lzw(std::span<const std::byte> packed, std::span<std::byte> plain,
                        int first_bit) {
  std::array<String, kCodes + 1> table;  // The last takes what a full table has no room for.
  for (std::uint32_t i = 0; i < kClear; ++i) table[i] = {&kLiterals[i], 1};
  std::byte* to = plain.data();
  std::byte* const end = to + plain.size();
  const std::uint64_t bits = 8 * packed.size();
  std::uint32_t next = kFirstFree;
  int width = 9;
  for (std::uint64_t bit = first_bit; bit + width <= bits;) {
    const std::uint32_t code = code_at(packed.data(), bit, width);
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
    count_string(next, width);
  }
  return to - plain.data();
}

std::vector<Restart> index_lzw(const ReadBytes& read, std::int64_t offset, std::int64_t size) {
  std::vector<Restart> restarts(1);
  std::vector<std::byte> window(kWindowBytes + kLzwSlack);
  std::vector<std::int32_t> lengths(kCodes + 1, 1);
  Restart at;
  std::uint32_t next = kFirstFree;
  int width = 9;
  for (bool has_ended = false; !has_ended && at.bit + width <= 8 * size;) {
    stop_if_cancelled();
    const std::int64_t start = at.bit / 8;
    const std::int64_t count = std::min(kWindowBytes, size - start);
    read(offset + start, std::span(window).first(count));
    if (start == 0 && is_old_lzw(window.data())) return {};
    while (!has_ended && at.bit + width <= 8 * (start + count)) {
      const std::uint32_t code = code_at(window.data(), at.bit - 8 * start, width);
      at.bit += width;
      if (code == kClear) [[unlikely]] {
        next = kFirstFree;
        width = 9;
        if (at.bytes - restarts.back().bytes >= kRestartBytes) restarts.push_back(at);
      } else if (code == kClear + 1 || code >= next) [[unlikely]] {
        has_ended = true;
      } else {
        at.bytes += lengths[code];
        lengths[next] = lengths[code] + 1;
        count_string(next, width);
      }
    }
  }
  restarts.push_back(at);
  return restarts;
}

}  // namespace voxmill::io::tiff
