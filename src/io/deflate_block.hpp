// The last step of deflate (RFC 1951): literals and copies as blocks with Huffman codes of their
// own.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace voxmill::io {

class BlockWriter {
 public:
  static constexpr int kMostLength = 258;
  static constexpr int kMostDistance = 1 << 15;

  explicit BlockWriter(std::span<std::byte> output) : output_(output) {}

  void literal(std::uint8_t byte) {
    ++symbol_counts_[byte];
    tokens_[count_++] = byte;
  }

  void copy(int length, int distance) {
    const Ranged far = ranged(distance - 1, 1);
    ++symbol_counts_[length_symbol(length)];
    ++distance_counts_[far.symbol];
    tokens_[count_++] = (kFirstLength + length) | (far.symbol + 1) << 10 | far.rest << 15;
  }

  /// Must be called before more than 16 tokens have been added.
  void make_room() {
    if (count_ >= kBlockTokens) write_block();
  }

  /// Ends on a whole byte, with no last block. Returns the size, or nothing if it does not fit.
  std::optional<std::int64_t> finish();

 private:
  static constexpr int kBlockTokens = 1 << 15;
  static constexpr int kEndOfBlock = 256;
  static constexpr int kFirstLength = 257;

  struct Ranged {
    unsigned symbol;
    unsigned rest;
    int rest_bits;
  };

  /// Deflate tells a number's size and `precision` further bits by a symbol, and the rest as it is.
  static constexpr Ranged ranged(unsigned number, int precision) {
    const int bits = static_cast<int>(std::bit_width(number | 1U << precision)) - 1 - precision;
    return {(bits << precision) + (number >> bits), number & ((1U << bits) - 1), bits};
  }
  static constexpr unsigned length_symbol(int length) {
    return kFirstLength + (length == kMostLength ? 28 : ranged(length - 3, 2).symbol);
  }

  void write_block();

  std::span<std::byte> output_;
  std::int64_t written_bits_ = 0;
  bool fits_ = true;
  /// Ten bits for a byte or a length, five for a distance's symbol plus one, and then its rest.
  std::array<std::uint32_t, kBlockTokens + 16> tokens_{};
  std::int64_t count_ = 0;
  std::array<std::uint32_t, 286> symbol_counts_{};
  std::array<std::uint32_t, 30> distance_counts_{};
};

}  // namespace voxmill::io
