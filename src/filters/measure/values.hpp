// The intensity of one object, from its rows.
#pragma once

#include "backends/shared/label_rows.hpp"

namespace voxmill::measuring {

class Values {
 public:
  Values(const label_rows::Fields& fields, PixelType type);

  /// Turns to the rows of one label and channel, which are sorted by bin.
  void look_at(const std::uint64_t* first, const std::uint64_t* end);

  /// For integers it is exact wherever it fits 64 bits.
  long double sum() const;
  double mean() const;
  long double variance() const;
  /// The bits of the least or the greatest sample.
  std::uint64_t extreme(bool is_least) const;

 private:
  /// What a sum of this bin counts in.
  long double unit(int bin) const;
  int first_bin() const { return label_rows::bin_in(first_[label_rows::kTagField]); }
  int last_bin() const { return label_rows::bin_in(last_[label_rows::kTagField]); }

  const label_rows::Fields& fields_;
  PixelType type_;
  int usual_bin_;
  long double usual_unit_;
  const std::uint64_t* first_ = nullptr;
  const std::uint64_t* last_ = nullptr;
  std::uint64_t count_ = 0;
};

/// The bits of the sample that has this order key.
inline std::uint64_t from_order_key(std::uint64_t key, int width, int kind) {
  const std::uint64_t top = std::uint64_t{1} << (width - 1);
  if (kind == label_rows::kUnsignedKind) return key;
  return key ^ (kind == label_rows::kFloatKind && key < top ? label_rows::low_bits(width) : top);
}

}  // namespace voxmill::measuring
