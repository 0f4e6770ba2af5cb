// A global operator's image in blocks: the steps that a store and a cluster's tasks both run. What
// passes between steps is rows of bytes, which the one can spill and the other can send.
#pragma once

#include "backends/blockwise.hpp"
#include "runtime/walk.hpp"

namespace voxmill::runtime {

/// The global operator still to be applied, if that is what the vertex is.
const pattern::Global* global_of(const Vertex& vertex);
/// Whether its blocks settle in `Rounds`. Those of the others have `Seams`.
bool is_iterative(const Vertex& vertex);

/// The image of each output of the node's load program, of these inputs.
std::vector<Image> loaded_by(const Node& node, const Node::Inputs& inputs);

/// A block of a frame with at most `samples`, whose sides are powers of two or the frame's own.
Shape block_within(const Shape& frame, std::int64_t samples);

/// Blocks are numbered frame by frame. Any thread may call any member.
class Blocks {
 public:
  /// Fills `room` with the result from `start` of a block on; false if the block is not at hand.
  using Serve = std::function<bool(std::int64_t block, const Index& start, const Buffer& room)>;

  /// `domain` holds whole frames of the node's image.
  Blocks(const Node& node, const Box& domain, const Shape& block);

  const Box& domain() const { return frames_.box(); }
  const Shape& frame_shape() const { return grid_.box().shape; }
  Shape block_shape() const { return grid_[0].shape; }
  std::int64_t count() const { return frames_.count() * in_a_frame(); }
  std::int64_t in_a_frame() const { return grid_.count(); }
  Box operator[](std::int64_t block) const;
  std::vector<std::int64_t> meeting(const Box& box) const;
  /// Zeros where there is no block at hand, since a fused pass may ask for what it does not use.
  Buffer read(const Box& box, const Serve& serve) const;

 protected:
  pattern::SharedOperator pattern_;
  PixelType type_;
  Grid frames_;
  /// Over one frame.
  Grid grid_;
};

/// The steps of a `Blockwise`.
class Seams : public Blocks {
 public:
  Seams(const Node& node, const Box& domain, const Shape& block);

  /// The blocks whose digests `summarise` needs.
  std::vector<std::int64_t> near(std::int64_t block) const;
  /// `samples` are those of `loaded_by` in the block, on the host.
  Arrays digest(std::int64_t block, const Buffer& samples) const;
  Arrays summarise(std::int64_t block, const Blockwise::Fetch& digests) const;
  /// From the summaries of one frame, its patches.
  std::vector<Arrays> merge(std::vector<Arrays> summaries) const;
  void serve(std::int64_t block, const Arrays& digest, const Arrays& patch, const Index& start,
             const Buffer& room) const;

 private:
  std::unique_ptr<Blockwise> steps_;
};

}  // namespace voxmill::runtime
