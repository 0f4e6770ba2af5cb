// A global operator under a budget: a sweep's tiles are digested block by block, the seams are
// merged when it ends, and from then on any box can be read.
#pragma once

#include <mutex>

#include "core/file.hpp"
#include "runtime/blocks.hpp"
#include "runtime/budget.hpp"
#include "runtime/outlets.hpp"

namespace voxmill::runtime {

/// Numbered rows of bytes: in memory while the budget of the job that puts them has room, else in a
/// file without a name.
class Shelf {
 public:
  void put(std::int64_t number, Buffer bytes);
  Buffer get(std::int64_t number) const;

 private:
  struct Spilled {
    std::int64_t offset = 0;
    std::int64_t bytes = 0;
  };

  mutable std::mutex mutex_;
  std::unordered_map<std::int64_t, std::variant<Buffer, Spilled>> entries_;
  /// What it may still keep in memory.
  std::optional<std::int64_t> room_;
  std::optional<os::ScratchFile> file_;
  std::int64_t file_bytes_ = 0;
};

class BlockStore final : public Held {
 public:
  explicit BlockStore(Blocks blocks) : blocks_(std::move(blocks)) {}

  const Blocks& blocks() const { return blocks_; }
  /// `samples` are those of `loaded_by` in `box`, which holds whole blocks.
  void add(const Box& box, const Buffer& samples);
  /// Comes after all blocks have been added.
  void merge();
  Buffer read(const Box& box) const override;

 private:
  Blocks blocks_;
  Shelf digests_;
  Shelf patches_;
};

/// The largest block that every thread can work on within this job's budget.
std::int64_t block_samples();

/// Takes the tiles of `loaded_by` the node. With `keeps`, the node then keeps a store of all of it.
std::shared_ptr<Outlet> to_blocks(std::shared_ptr<const Node> node,
                                  std::shared_ptr<BlockStore> store, bool keeps);

}  // namespace voxmill::runtime
