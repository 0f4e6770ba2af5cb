// A code is a list of phrases: a head, then the words that the head counts in its low half. The
// last of them repeats as often as the high half says.
#include "runtime/packing.hpp"

#include <algorithm>
#include <cstring>

#include "core/copy.hpp"

namespace voxmill::runtime {
namespace {

using Word = std::uint64_t;
constexpr std::int64_t kWord = sizeof(Word);
constexpr Word kOnes = 0x0101010101010101;
// A shorter stretch of equal words is not worth a phrase.
constexpr std::int64_t kLeastRun = 4;

// Eight words of bool make one of bits.
std::int64_t words_to_a_word(const Buffer& part) { return part.type == PixelType::boolean ? 8 : 1; }

std::int64_t words_in(const Buffer& part) {
  return divide_up(part.bytes(), kWord * words_to_a_word(part));
}

// Room for the part's samples without gaps, and zeros from there to a whole word.
Buffer padded_like(const Buffer& part) {
  Buffer dense = array_for<Word>(words_in(part) * words_to_a_word(part));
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

// The first word of the next run, or the last word if there is none.
const Word* next_run(const Word* at, const Word* end) {
  for (; end - at >= kLeastRun; ++at) {
    if (((at[0] ^ at[1]) | (at[0] ^ at[2]) | (at[0] ^ at[3])) == 0) return at;
  }
  return end - 1;
}

Word* encode(const Word* from, const Word* end, Word* to) {
  while (from < end) {
    const Word* run = next_run(from, end);
    const Word* past = std::find_if(run, end, [first = *run](Word word) { return word != first; });
    *to++ = static_cast<Word>(past - run - 1) << 32 | static_cast<Word>(run + 1 - from);
    to = std::copy(from, run + 1, to);
    from = past;
  }
  return to;
}

const Word* decode(const Word* from, Word* to, const Word* end) {
  while (to < end) {
    const Word head = *from++;
    const auto count = static_cast<std::uint32_t>(head);
    to = std::copy_n(from, count, to);
    from += count;
    to = std::fill_n(to, head >> 32, Word{from[-1]});
  }
  return from;
}

}  // namespace

Buffer pack(std::span<const Buffer> parts) {
  std::int64_t most = 0;
  for (const Buffer& part : parts) most += words_in(part) + 1;
  const Buffer code = array_for<Word>(most);
  Word* to = code.data<Word>();
  for (const Buffer& part : parts) {
    const Buffer dense = padded_like(part);
    copy_samples_serially(part, dense);
    Word* words = dense.data<Word>();
    if (part.type == PixelType::boolean) to_bits(words, words_in(part));
    to = encode(words, words + words_in(part), to);
  }
  return code.crop({{}, {1, 1, 1, (to - code.data<Word>()) * kWord, 1}});
}

void unpack(const Buffer& code, std::span<const Buffer> rooms) {
  const Word* from = code.data<Word>();
  for (const Buffer& room : rooms) {
    const Buffer dense = padded_like(room);
    Word* words = dense.data<Word>();
    from = decode(from, words, words + words_in(room));
    if (room.type == PixelType::boolean) from_bits(words, words_in(room));
    copy_samples_serially(dense, room);
  }
}

}  // namespace voxmill::runtime
