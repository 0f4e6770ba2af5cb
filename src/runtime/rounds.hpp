// The steps of a `Roundwise`, on packed layers. A block never reads another's layers, but only the
// *rim* that the other has set aside for it.
#pragma once

#include "backends/roundwise.hpp"
#include "runtime/blocks.hpp"

namespace voxmill::runtime {

class Rounds : public Blocks {
 public:
  struct State {
    Arrays layers;
    /// For each of the blocks that are `near`, all layers of what its window holds of this one.
    Arrays rims;
  };

  struct Turn {
    int phase = 0;
    bool is_first = true;
  };

  Rounds(const Node& node, const Box& domain, const Shape& block);

  const Roundwise::Terms& terms() const { return steps_->terms; }
  /// The most memory that a thread takes to begin a block, and to advance one.
  std::int64_t bytes_to_begin() const;
  std::int64_t bytes_to_advance() const;

  /// The other blocks that a block's window meets, in rising order.
  std::vector<std::int64_t> near(std::int64_t block) const;
  /// Which of the rims of `giver` is for `taker`.
  std::size_t rim_number(std::int64_t giver, std::int64_t taker) const;

  /// `loaded` are the samples of `loaded_by` in the block, on the host.
  State begin(std::int64_t block, Arrays loaded) const;
  /// `given` are the rims for this block, of those that are near. Replaces the rows of `state` that
  /// have changed, and gives the blocks that must therefore advance again.
  std::vector<std::int64_t> advance(std::int64_t block, Turn turn, const Arrays& given,
                                    State& state) const;
  /// The block's result, as packed *sheets* that can be read singly.
  Arrays finish(std::int64_t block, const Arrays& layers) const;
  void serve(std::int64_t block, const std::function<Buffer(std::size_t)>& sheets,
             const Index& start, const Buffer& room) const;

 private:
  /// In the frame's coordinates.
  Box box_of(std::int64_t block) const { return grid_[block % in_a_frame()]; }
  Box window_of(std::int64_t block) const;
  Arrays layers_for(const Shape& shape) const;
  /// `layers` lie at `origin` of the frame.
  Buffer rim_for(std::int64_t taker, std::int64_t block, const Arrays& layers,
                 const Index& origin) const;

  std::unique_ptr<Roundwise> steps_;
};

}  // namespace voxmill::runtime
