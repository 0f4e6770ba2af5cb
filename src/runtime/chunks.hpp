// Any box from a source or to a sink, where these work in chunks.
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "runtime/budget.hpp"
#include "voxmill/graph/image.hpp"
#include "voxmill/graph/io.hpp"

namespace voxmill::runtime {

/// Reads boxes, and keeps the chunks that were decoded last, since tiles' halos overlap.
class BoxReader {
 public:
  /// Keeps no more than the budget has room for.
  explicit BoxReader(std::int64_t kept_bytes = 0);

  Buffer read(const graph::Source& source, const ImageInfo& info, const Box& box);

 private:
  using Key = std::pair<const graph::Source*, Index>;
  struct Chunk {
    Key key;
    std::int64_t bytes = 0;
    std::mutex decoding;
    Buffer pixels;
  };
  using Chunks = std::list<std::shared_ptr<Chunk>>;

  std::shared_ptr<Chunk> find(const Key& key, std::int64_t bytes);

  Claim claim_;
  std::int64_t room_;
  std::mutex mutex_;
  Chunks recent_;  // Newest first.
  std::map<Key, Chunks::iterator> index_;
};

/// `box` is made of whole chunks, but at the image's edge.
void write_box(graph::Sink& sink, const Box& box, const Buffer& pixels);

}  // namespace voxmill::runtime
