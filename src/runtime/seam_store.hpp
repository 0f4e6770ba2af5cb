#pragma once

#include "runtime/block_store.hpp"
#include "runtime/shelf.hpp"

namespace voxmill::runtime {

/// Keeps a digest of each block, and the patch that one merge of the seams gives it.
class SeamStore final : public BlockStore {
 public:
  explicit SeamStore(Seams seams) : seams_(std::move(seams)) {}

  const Blocks& blocks() const override { return seams_; }
  std::string describe() const override { return "a merge of their seams"; }
  void add(std::int64_t block, Arrays loaded) override;
  void settle() override;
  Buffer read(const Box& box) const override;

 private:
  Seams seams_;
  // Other stores and caches want their part too.
  Shelf digests_{1.0 / 3};
  Shelf patches_{1.0 / 3};
};

}  // namespace voxmill::runtime
