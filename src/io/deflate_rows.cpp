#include "io/deflate_rows.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <memory>
#include <utility>

#include "io/deflate_block.hpp"

namespace voxmill::io {
namespace {

constexpr int kWord = 8;
constexpr int kLeastLength = 4;
// Where copies are this long they are few, and there is time to look for better ones.
constexpr int kLongCopy = 12;
constexpr int kStartBits = 15;
constexpr int kEdgeBits = 12;
constexpr std::uint64_t kHashFactor = 0x9e3779b97f4a7c15;
constexpr int kAhead = 256;

std::uint64_t word_at(const std::uint8_t* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// Of the first seven.
int equal_bytes(std::uint64_t a, std::uint64_t b) {
  return std::countr_zero((a ^ b) | std::uint64_t{1} << 63) / 8;
}

struct Match {
  int length = 0;
  int distance = 0;
};

/// Its tables hold the low 16 bits of positions, several to an entry with the latest lowest. They
/// only give ideas: every match is checked against the bytes.
class Matcher {
 public:
  Matcher(std::span<const std::byte> plain, Pitch pitch)
      : plain_(reinterpret_cast<const std::uint8_t*>(plain.data())),
        size_(static_cast<int>(plain.size())),
        // A copy of one wide sample costs as much as its bytes.
        key_shift_(pitch.pixel < kLeastLength ? 32 : 24) {
    const std::array wanted{pitch.pixel, pitch.row, pitch.row - pitch.pixel,
                            pitch.row + pitch.pixel, pitch.plane};
    for (std::size_t i = 0; i < near_.size(); ++i) {
      near_[i] = wanted[i] > 0 && wanted[i] <= BlockWriter::kMostDistance ? wanted[i] : 1;
    }
  }

  /// Makes sure that `at` is entered under its first bytes. Entering `count` positions at a time is
  /// quicker than waiting to learn where each copy ends; the inside of a long copy is left out.
  void index(int at, int count) {
    if (at < indexed_) return;
    const int end = std::min(at + count, size_ - kWord);
    const std::uint8_t* const plain = plain_;
    const std::uint64_t factor = kHashFactor << key_shift_;
    for (int next = at - indexed_ > 2 * kLongCopy ? at : indexed_; next < end; ++next) {
      std::uint32_t& entry = starts_[word_at(plain + next) * factor >> (64 - kStartBits)];
      alike_[unsigned(next) % kAhead] = std::exchange(entry, entry << 16 | (next & 0xffff));
    }
    indexed_ = end;
  }

  /// The best of the row above and the last two places that began alike.
  Match quick(int at) {
    const std::uint64_t word = word_at(plain_ + at);
    const auto score = [&](int distance) {
      return equal_bytes(word, word_at(plain_ + at - distance)) << 16 | (distance ^ 0xffff);
    };
    const std::uint32_t alike = alike_[unsigned(at) % kAhead];
    const int top = std::max({score(distance_to(alike, at)), score(distance_to(alike >> 16, at)),
                              score(std::min(near_[1], at))});
    Match match{top >> 16, ~top & 0xffff};
    if (match.length == kWord - 1) match.length = length_of(at, match.distance);
    return match;
  }

  /// Also tries the other neighbours, and places that had the same edge as ends the match.
  Match thorough(int at, Match quick) {
    Match best;
    for (const int distance : near_) improve(at, distance, best);
    if (quick.length > best.length) best = quick;
    for (int before = 0; best.length > before && best.length < most(at);) {
      before = best.length;
      const int edge = at + best.length - kWord / 2;
      if (edge < 0) break;
      std::uint64_t& entry = edges_[word_at(plain_ + edge) * kHashFactor >> (64 - kEdgeBits)];
      for (int i = 0; i < 64; i += 16) improve(at, distance_to(entry >> i, edge), best);
      entry = entry << 16 | (edge & 0xffff);
    }
    return best;
  }

 private:
  /// Within the window, and never before the start, since only earlier positions are entered.
  static int distance_to(std::uint16_t entered, int at) {
    return ((at - entered - 1) & (BlockWriter::kMostDistance - 1)) + 1;
  }

  int most(int at) const { return std::min(BlockWriter::kMostLength, size_ - kWord - at); }

  int length_of(int at, int distance) const {
    const std::uint8_t* const here = plain_ + at;
    const int limit = most(at);
    for (int length = 0; length < limit; length += kWord) {
      const std::uint64_t ours = word_at(here + length);
      const std::uint64_t theirs = word_at(here - distance + length);
      if (ours != theirs) return std::min(length + equal_bytes(ours, theirs), limit);
    }
    return limit;
  }

  void improve(int at, int distance, Match& best) const {
    if (distance > at || best.length == most(at)) return;
    if (plain_[at + best.length] != plain_[at + best.length - distance]) return;
    if (const int length = length_of(at, distance); length > best.length) best = {length, distance};
  }

  const std::uint8_t* plain_;
  int size_;
  int key_shift_;
  int indexed_ = 0;
  /// For the positions last entered, the two before each that began alike.
  std::array<std::uint32_t, kAhead> alike_{};
  std::array<int, 5> near_{};
  std::array<std::uint32_t, 1 << kStartBits> starts_{};
  std::array<std::uint64_t, 1 << kEdgeBits> edges_{};
};

}  // namespace

std::optional<std::int64_t> deflate_rows(std::span<const std::byte> plain, Pitch pitch,
                                         std::span<std::byte> packed) {
  const auto writer = std::make_unique<BlockWriter>(packed);
  const auto matcher = std::make_unique<Matcher>(plain, pitch);
  const int size = static_cast<int>(plain.size());
  // Eight times the mean length of the last tokens.
  int recent = 0;
  for (int at = 0; at < size; writer->make_room()) {
    Match match;
    if (at > 0 && at < size - 2 * kWord) {
      matcher->index(at, recent < 8 * kLongCopy ? kAhead : 1);
      match = matcher->quick(at);
      if (recent + match.length >= 8 * kLongCopy) match = matcher->thorough(at, match);
    }
    recent += match.length - recent / 8;
    if (match.length < kLeastLength) {
      writer->literal(static_cast<std::uint8_t>(plain[at++]));
      continue;
    }
    writer->copy(match.length, match.distance);
    at += match.length;
  }
  return writer->finish();
}

}  // namespace voxmill::io
