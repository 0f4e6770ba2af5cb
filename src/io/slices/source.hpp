#pragma once

#include <filesystem>
#include <list>
#include <mutex>
#include <utility>
#include <vector>

#include "core/witness.hpp"
#include "voxmill/graph/io.hpp"
#include "voxmill/io/files.hpp"

namespace voxmill::io::slices {

/// A file of a stack, as it was when it was first opened.
struct Member {
  std::filesystem::path path;
  os::Identity identity;

  /// Fills in `identity`.
  Image open(const ReadOptions& options);
};

/// Opens files as their pixels are needed, and holds only a few.
class Source final : public graph::Source {
 public:
  /// The members are like `first`, whose length is 1 along the axes where `counts` is not.
  Source(std::vector<Member> members, const Shape& counts, const Image& first, ReadOptions options);

  std::optional<Shape> chunk() const override { return chunk_; }
  Buffer read(const Box& box) const override;

 private:
  /// Throws if the file has changed. It is held open if there is more of it to read.
  Image member(std::size_t number, bool is_read_whole) const;

  std::vector<Member> members_;
  Shape counts_;
  PixelType type_;
  Shape shape_;
  ReadOptions options_;
  std::optional<Shape> chunk_;
  mutable std::mutex mutex_;
  mutable std::list<std::pair<std::size_t, Image>> recent_;
};

}  // namespace voxmill::io::slices
