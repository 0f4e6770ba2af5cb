// Components from the pieces of blocks. Only the pieces that cross a seam reach the merge; the
// others are counted by groups, or settled within their block.
#pragma once

#include "backends/cpu/pieces.hpp"

namespace voxmill::cpu {

/// A digest is `Pieces::arrays()`.
class Seams final : public Blockwise {
 public:
  Seams(const pattern::Components& components, PixelType result, const Grid& blocks,
        bool streamed = false)
      : components_(components), result_(result), blocks_(blocks), streamed_(streamed) {}

  Arrays digest(std::int64_t block, const Buffer& samples) const override;
  Arrays summarise(std::int64_t block, const Fetch& digests) const override;
  std::vector<Arrays> merge(std::vector<Arrays> summaries) const override;
  void serve(std::int64_t block, const Arrays& digest, const Arrays& patch, const Index& start,
             const Buffer& output) const override;

 private:
  /// By piece.
  template <class T>
  std::vector<T> values_of(const Pieces& pieces, const Arrays& patch) const;
  bool passes(std::int64_t weight) const;

  const pattern::Components& components_;
  PixelType result_;
  Grid blocks_;
  bool streamed_;
};

}  // namespace voxmill::cpu
