#pragma once

#include "backends/shared/label_rows.hpp"

namespace voxmill::cpu {

/// One thread's rows of a per-label reduction, in the order of their first use, with a hash table
/// that finds them.
class LabelTable {
 public:
  explicit LabelTable(const label_rows::Fields& fields);

  /// A new row is zeros but for its key. It may move at the next call.
  std::uint64_t* row(std::uint64_t label, std::uint64_t tag) {
    if (last_[0] != label || last_[1] != tag) last_ = find(label, tag);
    return last_;
  }
  Buffer rows() const;

 private:
  std::uint64_t* find(std::uint64_t label, std::uint64_t tag);
  std::uint64_t** slot_for(std::uint64_t label, std::uint64_t tag) const;
  void grow(int bits);

  const label_rows::Fields& fields_;
  /// Half of the 2^`bits_` slots can be filled.
  int bits_ = 0;
  Buffer slots_;
  Buffer rows_;
  std::uint64_t* first_ = nullptr;
  std::int64_t count_ = 0;
  std::array<std::uint64_t, 2> no_key_{};
  std::uint64_t* last_ = no_key_.data();
};

}  // namespace voxmill::cpu
