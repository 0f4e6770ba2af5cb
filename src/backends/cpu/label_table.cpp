#include "backends/cpu/label_table.hpp"

#include <algorithm>

namespace voxmill::cpu {

using namespace label_rows;

LabelTable::LabelTable(const Fields& fields) : fields_(fields) { grow(9); }

u64** LabelTable::slot_for(u64 label, u64 tag) const {
  auto* const slots = static_cast<u64**>(slots_.memory.get());
  for (u64 slot = first_slot(label, tag, bits_);; slot += slot_step(label, tag)) {
    u64** const found = slots + (slot & low_bits(bits_));
    if (*found == nullptr || ((*found)[kLabelField] == label && (*found)[kTagField] == tag))
      return found;
  }
}

u64* LabelTable::find(u64 label, u64 tag) {
  if (count_ == rows_.shape[kY]) grow(bits_ + 2);
  u64*& row = *slot_for(label, tag);
  if (row != nullptr) return row;
  row = first_ + count_++ * fields_.words();
  row[kLabelField] = label;
  row[kTagField] = tag;
  std::fill(row + kCountField, row + fields_.words(), 0);
  return row;
}

void LabelTable::grow(int bits) {
  const i64 slots = i64{1} << bits;
  const Buffer larger = fields_.allocate(slots / 2);
  std::copy_n(first_, count_ * fields_.words(), larger.data<u64>());
  rows_ = larger;
  first_ = rows_.data<u64>();
  bits_ = bits;
  slots_ = allocate_host(PixelType::uint64, {1, 1, 1, slots, 1});
  std::fill_n(slots_.data<u64*>(), slots, nullptr);
  for (u64* row = first_; row < first_ + count_ * fields_.words(); row += fields_.words())
    *slot_for(row[kLabelField], row[kTagField]) = row;
}

Buffer LabelTable::rows() const { return rows_.crop({{}, {1, 1, count_, fields_.words(), 1}}); }

}  // namespace voxmill::cpu
