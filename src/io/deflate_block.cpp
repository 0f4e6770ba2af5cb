#include "io/deflate_block.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

namespace voxmill::io {
namespace {

struct Code {
  std::uint32_t bits = 0;
  std::uint32_t length = 0;

  Code then(std::uint32_t more, std::uint32_t more_length) const {
    return {bits | more << length, length + more_length};
  }
};

/// Stores eight bytes at a time, so the memory must reach that far past the end.
class Bits {
 public:
  Bits(std::byte* start, std::int64_t position)
      : start_(start), next_(start + position / 8), count_(position % 8) {
    if (count_ > 0) word_ = static_cast<std::uint8_t>(*next_);
  }

  void put(Code first, Code second = {}) {
    word_ |= (first.bits | std::uint64_t{second.bits} << first.length) << count_;
    count_ += first.length + second.length;
    std::memcpy(next_, &word_, sizeof word_);
    next_ += count_ / 8;
    word_ >>= count_ & ~7U;
    count_ %= 8;
  }
  std::int64_t position() const { return 8 * (next_ - start_) + count_; }

 private:
  std::byte* start_;
  std::byte* next_;
  std::uint64_t word_ = 0;
  unsigned count_;
};

/// The depth of each leaf in Huffman's tree over `weights`, which ascend.
std::vector<int> depths_of(std::vector<std::uint32_t> weights) {
  const std::size_t leaves = weights.size();
  std::vector<int> above(2 * leaves - 1);
  // The joined nodes ascend too, so the lightest node is at the front of one of two queues.
  for (std::size_t leaf = 0, joined = leaves; weights.size() < above.size();) {
    std::uint32_t sum = 0;
    for (int child = 0; child < 2; ++child) {
      const bool is_leaf =
          leaf < leaves && (joined == weights.size() || weights[leaf] <= weights[joined]);
      const std::size_t lightest = is_leaf ? leaf++ : joined++;
      above[lightest] = static_cast<int>(weights.size());
      sum += weights[lightest];
    }
    weights.push_back(sum);
  }
  // From the root down, each node's parent gives way to its depth.
  for (std::size_t node = above.size() - 1; node-- > 0;) above[node] = above[above[node]] + 1;
  above.resize(leaves);
  return above;
}

/// Canonical codes of at most `most_length` bits, lowest bit first.
std::vector<Code> codes_for(std::span<const std::uint32_t> counts, int most_length) {
  std::vector<std::pair<std::uint32_t, int>> used;
  for (int i = 0; i < std::ssize(counts); ++i) {
    // Some decoders want two codes at the least.
    if (counts[i] > 0 || std::ssize(counts) - i + std::ssize(used) <= 2) {
      used.emplace_back(counts[i], i);
    }
  }
  std::sort(used.begin(), used.end());
  std::vector<int> depths;
  // The more the rarest symbols are overrated, the flatter is the tree.
  for (std::uint32_t least = 1; depths.empty() || std::ranges::max(depths) > most_length;
       least *= 2) {
    std::vector<std::uint32_t> weights(used.size());
    for (std::size_t i = 0; i < used.size(); ++i) weights[i] = std::max(used[i].first, least);
    depths = depths_of(std::move(weights));
  }

  std::vector<Code> codes(counts.size());
  std::array<std::uint32_t, 17> next{};
  for (std::size_t i = 0; i < used.size(); ++i) {
    codes[used[i].second].length = depths[i];
    ++next[depths[i] + 1];
  }
  for (int length = 2; length <= most_length; ++length) {
    next[length] = 2 * (next[length - 1] + next[length]);
  }
  for (Code& code : codes) {
    const std::uint32_t number = next[code.length]++;
    for (unsigned i = 0; i < code.length; ++i) code.bits = code.bits << 1 | (number >> i & 1);
  }
  return codes;
}

/// Begins a block that is not the last, with the lengths of its codes (RFC 1951, 3.2.7).
void put_header(const std::vector<Code>& symbols, const std::vector<Code>& distances, Bits& bits) {
  std::vector<std::uint32_t> lengths;
  for (const auto* codes : {&symbols, &distances}) {
    for (const Code& code : *codes) lengths.push_back(code.length);
  }
  std::vector<std::pair<std::uint32_t, Code>> spelled;
  std::array<std::uint32_t, 19> counts{};
  for (std::size_t i = 0, zeros = 0; i < lengths.size(); i += zeros < 3 ? 1 : zeros) {
    for (zeros = 0; zeros < 138 && i + zeros < lengths.size() && lengths[i + zeros] == 0;) ++zeros;
    const auto run = static_cast<std::uint32_t>(zeros);
    spelled.push_back(run < 3    ? std::pair(lengths[i], Code{})
                      : run < 11 ? std::pair(17U, Code{run - 3, 3})
                                 : std::pair(18U, Code{run - 11, 7}));
    ++counts[spelled.back().first];
  }
  const std::vector<Code> letters = codes_for(counts, 7);
  bits.put(Code{4, 3}.then(symbols.size() - 257, 5).then(distances.size() - 1, 5).then(19 - 4, 4));
  for (const int i : {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}) {
    bits.put({letters[i].length, 3});
  }
  for (const auto& letter : spelled) bits.put(letters[letter.first], letter.second);
}

}  // namespace

void BlockWriter::write_block() {
  // A token takes at most six bytes, and a header fewer than 400.
  fits_ = fits_ && written_bits_ / 8 + 6 * count_ + 512 <= std::ssize(output_);
  if (fits_) {
    symbol_counts_[kEndOfBlock] = 1;
    const std::vector<Code> symbols = codes_for(symbol_counts_, 15);
    const std::vector<Code> distances = codes_for(distance_counts_, 15);
    Bits bits(output_.data(), written_bits_);
    put_header(symbols, distances, bits);

    // With these tables a literal and a copy take the same steps.
    std::array<Code, kFirstLength + kMostLength + 1> first{};
    std::copy_n(symbols.begin(), kEndOfBlock, first.begin());
    for (int length = 3; length <= kMostLength; ++length) {
      const Ranged told = length == kMostLength ? Ranged{} : ranged(length - 3, 2);
      first[kFirstLength + length] = symbols[length_symbol(length)].then(told.rest, told.rest_bits);
    }
    std::array<Code, 32> second{};
    std::array<std::uint32_t, 32> rest_bits{};
    for (int i = 0; i < std::ssize(distances); ++i) {
      second[i + 1] = distances[i];
      rest_bits[i + 1] = std::max(i / 2 - 1, 0);
    }
    for (const std::uint32_t token : std::span(tokens_).first(count_)) {
      const unsigned far = token >> 10 & 31;
      bits.put(first[token & 1023], second[far].then(token >> 15, rest_bits[far]));
    }
    bits.put(symbols[kEndOfBlock]);
    written_bits_ = bits.position();
  }
  count_ = 0;
  symbol_counts_ = {};
  distance_counts_ = {};
}

std::optional<std::int64_t> BlockWriter::finish() {
  write_block();
  if (!fits_) return std::nullopt;
  // An empty stored block.
  Bits bits(output_.data(), written_bits_);
  bits.put({0, 3});
  bits.put({0, static_cast<std::uint32_t>(-bits.position() & 7)}, {0xffff0000, 32});
  return bits.position() / 8;
}

}  // namespace voxmill::io
