// A global operator under a budget: a sweep's tiles are taken in block by block, the blocks are
// brought into agreement when it ends, and from then on any box can be read.
#pragma once

#include "runtime/blocks.hpp"
#include "runtime/outlets.hpp"

namespace voxmill::runtime {

class BlockStore : public Held {
 public:
  virtual const Blocks& blocks() const = 0;
  /// For `explain`: what `settle` does.
  virtual std::string describe() const = 0;
  /// `loaded` are the samples of `loaded_by` in the block. Threads call this at the same time.
  virtual void add(std::int64_t block, Arrays loaded) = 0;
  /// Comes after all blocks have been added. It may take over this thread's `Portion`.
  virtual void settle() = 0;
};

/// Its blocks have at most `samples`, and fewer if every thread could not work on one within this
/// job's budget.
std::shared_ptr<BlockStore> block_store(const Vertex& vertex, const Box& domain,
                                        std::int64_t samples);

/// The one outlet for all the images of `loaded_by` the node, which are targets of one sweep. With
/// `keeps`, the node then keeps a store of all of it.
std::shared_ptr<Outlet> to_blocks(std::shared_ptr<const Node> node,
                                  std::shared_ptr<BlockStore> store, bool keeps);

/// What the outlet adds to its job's progress after the last tile.
std::int64_t voxels_after(const Outlet& outlet);

}  // namespace voxmill::runtime
