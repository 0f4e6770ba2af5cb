// The tiles of a rank. Each is loaded whole with its halo, so that a window is a list of offsets.
#pragma once

#include <functional>

#include "backends/cpu/hooks.hpp"
#include "backends/shared/members.hpp"

namespace voxmill::cpu {

class RankTiles {
 public:
  struct Wish {
    Shape largest{};
    /// A tile is readable and writable up to a multiple of this.
    Shape group = kOneSample;
    /// For each output, as `threads_for` takes it.
    std::int64_t cost = 1;
    /// The axis along which rows are stored together.
    Axis axis = kY;
  };

  /// What one thread has.
  class Worker {
   public:
    explicit Worker(const RankTiles& tiles);

    /// Returns the corner of the first window's box.
    const std::byte* load(const Box& tile);
    /// Stores a tile of results that has the `result_strides`.
    void store(const Box& tile, const std::byte* results);
    /// Calls `produce(first, rows)` for the rows along the wish's axis from each `first` of a tile.
    void store(const Box& tile, const std::function<void(const Index&, const Rows&)>& produce);

   private:
    const RankTiles& tiles_;
    Scratch loaded_;
    Loader loader_;
    Storer storer_;
  };

  /// Short rows along the window's slowest axis, where neighbours share most.
  static Wish for_network(const pattern::Rank& rank, const Pass& pass, const Members& members);

  RankTiles(const pattern::Rank& rank, const Pass& pass, const Members& members, const Wish& wish);

  const Shape& tile() const { return tiling_.tile(); }
  Box operator[](std::int64_t number) const { return tiling_[number]; }
  /// Fewer threads work where each needs very many `bytes` of its own.
  void share(std::int64_t bytes, const std::function<void(Tasks&)>& work) const;

  /// In bytes.
  Index strides{};
  Index result_strides{};
  std::int64_t result_bytes = 0;

 private:
  const pattern::Rank& rank_;
  const Pass& pass_;
  Axis axis_;
  std::int64_t threads_;
  Tiling tiling_;
  Routines routines_;
  std::int64_t loaded_bytes_ = 0;
  std::int64_t corner_ = 0;
};

}  // namespace voxmill::cpu
