#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "io/tiff/stack.hpp"
#include "voxmill/graph/io.hpp"

namespace voxmill::io::tiff {

/// Reads plain pages by rows, and the others by blocks.
class Source final : public graph::Source {
 public:
  /// `pages` are those of the stack's planes, of one shape and type; or the first alone, if the
  /// others follow it without a gap.
  Source(std::shared_ptr<const os::InputFile> file, Stack stack, std::vector<Page> pages,
         bool is_swapped);

  std::optional<Shape> chunk() const override { return chunk_; }
  Buffer read(const Box& box) const override;

 private:
  /// `part` lies in one plane, and has the channels of one block.
  void read_part(const Box& part, const Buffer& pixels) const;
  void read_plain(const Page& page, std::int64_t shift, const Box& part,
                  const Buffer& pixels) const;
  void decode(const Page& page, const Box& part, const Buffer& pixels) const;

  std::shared_ptr<const os::InputFile> file_;
  Stack stack_;
  std::vector<Page> pages_;
  bool is_swapped_;
  std::optional<Shape> chunk_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Handle>> idle_;
};

}  // namespace voxmill::io::tiff
