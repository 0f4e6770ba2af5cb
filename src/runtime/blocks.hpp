// A global operator's image in blocks. What `Blockwise` makes of a block is one row of bytes here,
// which a store can spill and a cluster can send.
#pragma once

#include "backends/blockwise.hpp"
#include "runtime/walk.hpp"

namespace voxmill::runtime {

/// The global operator still to be applied, if that is what the vertex is.
const pattern::Global* global_of(const Vertex& vertex);

/// The image of what the node's load program gives, of these inputs.
Image loaded_by(const Node& node, Node::Inputs inputs);

/// A block of a frame with at most `samples`, whose sides are powers of two or the frame's own.
Shape block_within(const Shape& frame, std::int64_t samples);

/// Blocks are numbered frame by frame. Any thread may call any member.
class Blocks {
 public:
  /// Gives the digest or the patch of a block; nothing if it is not at hand.
  using Fetch = std::function<std::optional<Buffer>(std::int64_t block)>;

  /// `domain` holds whole frames of the node's image.
  Blocks(const Node& node, const Box& domain, const Shape& block);

  const Box& domain() const { return frames_.box(); }
  Shape block_shape() const { return grid_[0].shape; }
  std::int64_t count() const { return frames_.count() * in_a_frame(); }
  std::int64_t in_a_frame() const { return grid_.count(); }
  Box operator[](std::int64_t block) const;
  std::vector<std::int64_t> meeting(const Box& box) const;
  /// The blocks whose digests `summarise` needs.
  std::vector<std::int64_t> near(std::int64_t block) const;

  /// `samples` are those of `loaded_by` in the block, on the host.
  Buffer digest(std::int64_t block, const Buffer& samples) const;
  Buffer summarise(std::int64_t block, const Fetch& digests) const;
  /// From the summaries of one frame, its patches.
  std::vector<Buffer> merge(std::vector<Buffer> summaries) const;
  /// Zeros where there is no block at hand, since a fused pass may ask for what it does not use.
  Buffer read(const Box& box, const Fetch& digests, const Fetch& patches) const;

 private:
  pattern::SharedOperator pattern_;
  PixelType type_;
  Grid frames_;
  Grid grid_;
  std::unique_ptr<Blockwise> steps_;
};

}  // namespace voxmill::runtime
