#pragma once

#include <cstdint>
#include <vector>

namespace voxmill::expr {

/// A hash table of positions in a list that its owner keeps. Programs are put together on every
/// call, where a node for each entry would take most of the time.
class PositionTable {
 public:
  /// The position with this hash of which `is_same` holds. If there is none, `next` is added.
  std::int32_t find_or_add(std::uint64_t hash, std::int32_t next, const auto& is_same) {
    if (2 * count_ >= slots_.size()) grow();
    const auto mixed = static_cast<std::uint32_t>(hash * 0x9e3779b97f4a7c15 >> 32);
    Slot& slot = probe(mixed, is_same);
    if (slot.position < 0) {
      slot = {mixed, next};
      ++count_;
    }
    return slot.position;
  }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    std::int32_t position = -1;
  };

  Slot& probe(std::uint32_t hash, const auto& is_same) {
    for (std::size_t at = hash;; ++at) {
      Slot& slot = slots_[at & (slots_.size() - 1)];
      if (slot.position < 0 || (slot.hash == hash && is_same(slot.position))) return slot;
    }
  }

  void grow() {
    std::vector<Slot> others(slots_.empty() ? 64 : 4 * slots_.size());
    slots_.swap(others);
    for (const Slot& slot : others) {
      if (slot.position >= 0) probe(slot.hash, [](std::int32_t) { return false; }) = slot;
    }
  }

  std::vector<Slot> slots_;
  std::size_t count_ = 0;
};

}  // namespace voxmill::expr
