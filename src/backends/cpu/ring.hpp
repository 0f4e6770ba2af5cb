// The rows or planes that a window needs as it slides along an axis.
#pragma once

#include <algorithm>
#include <vector>

#include "backends/cpu/workers.hpp"
#include "voxmill/core/border.hpp"

namespace voxmill::cpu {

/// Holds a slab for each position under the window. Positions past an edge share the slab of the
/// position that they stand for, so memory and work are bounded by the image however wide the
/// window.
class Ring {
 public:
  struct Line {
    std::int64_t length = 1;
    Border border = Border::nearest;
    std::int64_t reach = 0;
    /// How many outputs are made at once.
    std::int64_t batch = 1;

    std::int64_t slabs() const { return std::min(length, batch + 2 * reach); }
  };

  Ring(const Line& line, std::int64_t slab_bytes);

  /// Prepares to `slide` over `count` outputs from position `first`, any number of times.
  void start(std::int64_t first, std::int64_t count);

  /// Calls `fill(turn, slab)` for each slab as it is first needed, and `use(first, count, slabs)`
  /// for each batch of outputs, with their slabs from `reach` positions before the first.
  void slide(const auto& fill, const auto& use) const {
    std::size_t turn = 0;
    for (std::int64_t done = 0; done < count_; done += line_.batch) {
      const std::int64_t count = std::min(line_.batch, count_ - done);
      for (; turn < turns() && fills_[turn].needed_at < done + count + 2 * line_.reach; ++turn) {
        fill(turn, slabs_[fills_[turn].needed_at]);
      }
      use(first_ + done, count, &slabs_[done]);
    }
  }

  std::size_t turns() const { return fills_.size(); }
  /// The position that is filled in at a turn; -1 for a constant border.
  std::int64_t position(std::size_t turn) const { return fills_[turn].position; }

 private:
  struct Fill {
    std::int64_t position = 0;
    std::int64_t needed_at = 0;
  };

  Line line_;
  std::int64_t slab_bytes_;
  Scratch memory_;
  std::int64_t first_ = 0;
  std::int64_t count_ = 0;
  std::vector<std::byte*> slabs_;
  std::vector<Fill> fills_;
};

}  // namespace voxmill::cpu
