#include "backends/shared/label_rows.hpp"

#include <algorithm>
#include <numeric>

namespace voxmill::label_rows {
namespace {

int bits_for(i64 number) { return static_cast<int>(std::bit_width(static_cast<u64>(number))); }

}  // namespace

Fields::Fields(const pattern::PerLabel& totals) {
  const i64 frame = sample_count(totals.shape) / std::max<i64>(totals.frame_count(), 1);
  // Counting on many samples keeps kernels the same for all but enormous images.
  const int count_bits = std::max(bits_for(frame), 30);
  const auto words_for = [&](int bits) { return (bits + count_bits + 63) / 64; };
  const auto length_bits = [&](Axis axis) { return bits_for(totals.shape[axis]); };

  std::array<int, kFieldCount> words{1, 1, 1};
  for (const Axis a : {kT, kZ, kY, kX}) {
    if (totals.positions.has(a)) words[kPositionFields + int{a}] = words_for(length_bits(a));
    if (totals.bounds.has(a)) words[kBoundFields + int{a}] = 2;
    for (const Axis b : {kZ, kY, kX}) {
      if (a != kT && a <= b && totals.products.has(a) && totals.products.has(b))
        words[product_field(a, b)] = words_for(length_bits(a) + length_bits(b));
    }
  }
  const int width = width_of(totals.value_type);
  const int term_bits = is_float(totals.value_type) ? fraction_bits(width) + 32 : width;
  words[kExitsField] = static_cast<int>(totals.exits.size());
  if (totals.squares) words[kSquaresField] = words_for(2 * term_bits);
  if (totals.sum) words[kSumField] = words_for(term_bits + 1);
  if (totals.extremes) words[kExtremesField] = 2;
  std::partial_sum(words.begin(), words.end(), at.begin() + 1);
}

Buffer Fields::allocate(i64 rows) const {
  return allocate_host(PixelType::uint64, {1, 1, rows, words(), 1});
}

void Fields::merge(u64* row, const u64* other) const {
  u64 carry = 0;
  for (int k = kCountField; k < at[kBoundFields]; ++k) carry = add_word(row + k, other[k], carry);
  for (int k = at[kBoundFields]; k < words(); ++k) raise_to(row + k, other[k]);
}

}  // namespace voxmill::label_rows
