// A radix heap: a queue that gives the highest key first, and takes none above the last it gave.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <vector>

namespace voxmill::cpu {

template <class Key>
class FallingQueue {
 public:
  struct Entry {
    Key key;
    std::int64_t item;
  };

  void push(Entry entry) { buckets_[std::bit_width<Key>(entry.key ^ last_)].push_back(entry); }

  /// Of equal keys the latest comes first. False if there is none.
  bool pop(Entry& entry) {
    if (buckets_[0].empty() && !refill()) return false;
    entry = buckets_[0].back();
    buckets_[0].pop_back();
    return true;
  }

 private:
  bool refill() {
    const auto bucket = std::ranges::find_if_not(buckets_, &std::vector<Entry>::empty);
    if (bucket == buckets_.end()) return false;
    last_ = std::ranges::max_element(*bucket, {}, &Entry::key)->key;
    for (const Entry& entry : *bucket) push(entry);
    // Entries pass through many buckets, which must not all keep room for them.
    if (bucket->size() > 1 << 16) *bucket = std::vector<Entry>();
    bucket->clear();
    return true;
  }

  Key last_ = std::numeric_limits<Key>::max();
  /// By the highest bit in which a key differs from the last.
  std::array<std::vector<Entry>, 8 * sizeof(Key) + 1> buckets_;
};

}  // namespace voxmill::cpu
