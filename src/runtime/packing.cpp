// A code is a list of phrases: a head, then as many *groups* of words as its low half counts. The
// high half counts the groups that follow them, and only repeat their last word.
#include "runtime/packing.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/copy.hpp"

namespace voxmill::runtime {
namespace {

using Word = std::uint64_t;
constexpr std::int64_t kWord = sizeof(Word);
constexpr std::int64_t kShortRow = 1 << 16;
constexpr Word kOnes = 0x0101010101010101;
// Single words would save a little room, for many more branches.
constexpr std::int64_t kGroup = 4;

// Eight words of bool make one of bits.
std::int64_t words_to_a_word(const Buffer& part) { return part.type == PixelType::boolean ? 8 : 1; }

std::int64_t words_in(const Buffer& part) {
  return divide_up(part.bytes(), kGroup * kWord * words_to_a_word(part)) * kGroup;
}

// Whether the part's own memory is its words.
bool is_plain(const Buffer& part) {
  return part.is_dense() && part.bytes() == words_in(part) * kWord && words_to_a_word(part) == 1 &&
         reinterpret_cast<std::uintptr_t>(part.address()) % kWord == 0;
}

// Room for the part's samples without gaps, and zeros from there to a whole group.
Buffer padded_like(const Buffer& part) {
  Buffer dense = passing_row(words_in(part) * words_to_a_word(part) * kWord);
  std::memset(dense.address() + part.bytes(), 0, dense.bytes() - part.bytes());
  std::tie(dense.type, dense.shape, dense.strides) =
      std::tuple(part.type, part.shape, dense_strides(part.shape));
  return dense;
}

void to_bits(Word* words, std::int64_t count) {
  for (std::int64_t k = 0; k < count; ++k) {
    Word bits = 0;
    for (int bit = 0; bit < 8; ++bit) bits |= (words[8 * k + bit] & kOnes) << bit;
    words[k] = bits;
  }
}

void from_bits(Word* words, std::int64_t count) {
  for (std::int64_t k = count - 1; k >= 0; --k) {
    const Word bits = words[k];
    for (int bit = 0; bit < 8; ++bit) words[8 * k + bit] = bits >> bit & kOnes;
  }
}

bool repeats(const Word* group, Word word) {
  Word differences = 0;
  for (int k = 0; k < kGroup; ++k) differences |= group[k] ^ word;
  return differences == 0;
}

Word* encode(const Word* from, const Word* end, Word* to) {
  while (from < end) {
    Word* const head = to++;
    Word copied = 0;
    Word repeated = 0;
    do {
      std::memcpy(to, from, kGroup * kWord);
      to += kGroup;
      from += kGroup;
      ++copied;
    } while (from < end && !repeats(from, from[-1]));
    for (const Word last = from[-1]; from < end && repeats(from, last); from += kGroup) ++repeated;
    *head = repeated << 32 | copied;
  }
  return to;
}

const Word* decode(const Word* from, Word* to, const Word* end) {
  while (to < end) {
    const Word head = *from++;
    for (auto left = static_cast<std::uint32_t>(head); left > 0; --left) {
      std::memcpy(to, from, kGroup * kWord);
      to += kGroup;
      from += kGroup;
    }
    const Word last = from[-1];
    for (Word left = head >> 32; left > 0; --left) to = std::fill_n(to, kGroup, last);
  }
  return from;
}

}  // namespace

Buffer passing_row(std::int64_t bytes) {
  const Shape shape{1, 1, 1, bytes, 1};
  if (bytes > kShortRow) {
    const auto room = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(bytes));
    return array_for<std::byte>(bytes <= room / 4 * 3 ? room / 4 * 3 : room).crop({{}, shape});
  }
  return {.memory = {::operator new(bytes), [](void* row) { ::operator delete(row); }},
          .shape = shape,
          .strides = dense_strides(shape)};
}

Buffer pack(std::span<const Buffer> parts) {
  std::int64_t most = 0;
  for (const Buffer& part : parts) most += words_in(part) + 1;
  const Buffer code = passing_row(most * kWord);
  Word* to = code.data<Word>();
  for (const Buffer& part : parts) {
    const Buffer dense = is_plain(part) ? part : padded_like(part);
    if (!is_plain(part)) copy_samples_serially(part, dense);
    Word* words = dense.data<Word>();
    if (part.type == PixelType::boolean) to_bits(words, words_in(part));
    to = encode(words, words + words_in(part), to);
  }
  return code.crop({{}, {1, 1, 1, (to - code.data<Word>()) * kWord, 1}});
}

void unpack(const Buffer& code, std::span<const Buffer> rooms) {
  const Word* from = code.data<Word>();
  for (const Buffer& room : rooms) {
    const Buffer dense = is_plain(room) ? room : padded_like(room);
    Word* words = dense.data<Word>();
    from = decode(from, words, words + words_in(room));
    if (room.type == PixelType::boolean) from_bits(words, words_in(room));
    if (!is_plain(room)) copy_samples_serially(dense, room);
  }
}

}  // namespace voxmill::runtime
