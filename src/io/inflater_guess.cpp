#include <algorithm>
#include <array>
#include <cstring>

#include "io/format.hpp"
#include "io/inflater.hpp"

namespace voxmill::io {
namespace {

// Compressors begin a new block far more often than this.
constexpr std::int64_t kSearchBytes = 1 << 19;
constexpr std::int64_t kBytesBetweenMarks = 1 << 15;
// A false start seldom decodes for long.
constexpr std::size_t kMarksToTrust = 2;

/// At least 57 bits, from `bit` on.
std::uint64_t bits_at(const std::uint8_t* bytes, std::int64_t bit) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes + bit / 8, sizeof word);
  return word >> (bit % 8);
}

/// Whether these bits could begin a block that brings its own codes and is not the last (RFC 1951,
/// 3.2.7). About one place in 2000 passes by chance.
bool may_begin_block(const std::uint8_t* bytes, std::int64_t bit) {
  const std::uint64_t head = bits_at(bytes, bit);
  if ((head & 7) != 4 || (head >> 3 & 31) > 29 || (head >> 8 & 31) > 29) return false;
  // The lengths of the code that spells the other codes must use up all patterns of seven bits.
  std::uint64_t lengths = bits_at(bytes, bit + 17);
  int patterns = 0;
  for (auto count = (head >> 13 & 15) + 4; count > 0; --count, lengths >>= 3) {
    if ((lengths & 7) != 0) patterns += 128 >> (lengths & 7);
  }
  return patterns == 128;
}

/// Decodes `input`, which lies at `begin` in the file, from `bit` on. True if it reached the end.
bool decode_from(const Buffer& input, std::int64_t begin, std::int64_t bit, Guess& guess) {
  static std::array<std::uint8_t, ISAL_DEF_HIST_SIZE> zeros{};
  inflate_state& state = *guess.state;
  isal_inflate_init(&state);
  isal_inflate_set_dict(&state, zeros.data(), zeros.size());
  std::int64_t used = bit / 8;
  state.read_in = input.data<std::uint8_t>()[used++] >> (bit % 8);
  state.read_in_length = 8 - bit % 8;
  state.next_out = guess.output.data<std::uint8_t>();
  state.avail_out = guess.output.bytes();

  guess.marks.clear();
  while (used < input.bytes()) {
    state.next_in = input.data<std::uint8_t>() + used;
    state.avail_in = std::min(kBytesBetweenMarks, input.bytes() - used);
    used += state.avail_in;
    const bool is_sound = isal_inflate(&state) == ISAL_DECOMP_OK && state.avail_in == 0;
    if (!is_sound || state.avail_out == 0 || state.block_state == ISAL_BLOCK_FINISH) return false;
    guess.marks.push_back(
        {begin + used, unused_bits(state), guess.output.bytes() - state.avail_out});
  }
  return true;
}

}  // namespace

Guess guess_stretch(const os::InputFile& file, std::int64_t begin, std::int64_t end,
                    std::int64_t capacity) {
  const Buffer input = allocate_bytes(end - begin);
  file.read(begin, bytes_of(input));
  Guess guess{.output = allocate_bytes(capacity), .state = std::make_unique<inflate_state>()};
  const std::int64_t searched = std::min(kSearchBytes, input.bytes() - kBytesBetweenMarks);
  for (std::int64_t bit = 0; bit < 8 * searched && guess.marks.size() < kMarksToTrust; ++bit) {
    if (may_begin_block(input.data<std::uint8_t>(), bit) && decode_from(input, begin, bit, guess)) {
      return guess;
    }
  }
  return {};
}

}  // namespace voxmill::io
