#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "io/tiff/decode.hpp"
#include "io/tiff/stack.hpp"
#include "voxmill/graph/io.hpp"

namespace voxmill::io::tiff {

/// Reads plain pages by rows, and the others by blocks.
class Source final : public graph::Source {
 public:
  /// The stack's pages are prepared, and of one shape and type.
  explicit Source(Stack stack);

  std::optional<Shape> chunk() const override { return chunk_; }
  Buffer read(const Box& box) const override;

 private:
  /// `part` lies in one plane, and has the channels of one block.
  void read_part(const Box& part, const Buffer& pixels) const;
  void decode(const Page& page, const Box& part, const Buffer& pixels) const;

  Stack stack_;
  std::optional<Shape> chunk_;
  /// These are read by rows, like plain pages.
  bool has_long_strips_ = false;
  mutable LongStrips long_strips_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Decoder>> idle_;
};

}  // namespace voxmill::io::tiff
