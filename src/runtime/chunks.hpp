// Any box from a source or to a sink, where these work in chunks.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "runtime/budget.hpp"
#include "runtime/forecast.hpp"
#include "voxmill/graph/image.hpp"
#include "voxmill/graph/io.hpp"

namespace voxmill::runtime {

/// Reads boxes. Since tiles' halos overlap, it keeps the parts of decoded chunks that later tiles
/// will need, and where room is short those that are needed soonest. Of a source whose boxes cannot
/// be foreseen it keeps the chunks that were used last.
class BoxReader {
 public:
  /// Keeps no more than the budget has room for.
  explicit BoxReader(std::int64_t kept_bytes = 0);
  /// For the tiles of a sweep, which outlives it.
  explicit BoxReader(const Sweep& sweep);

  Buffer read(const graph::Source& source, const ImageInfo& info, const Box& box);
  /// A tile of the sweep, or a part of one, reads no more.
  void pass(const Box& tile);

 private:
  using Key = std::pair<const graph::Source*, Index>;
  struct Chunk {
    /// Guarded by the reader's `mutex_`. The chunk of the highest rank is the first to go.
    std::vector<Forecast::Need> needs;
    std::int64_t rank = 0;
    std::int64_t bytes = 0;

    std::mutex decoding;
    Box held;
    Buffer pixels;
  };
  /// What is known of one call of `read`.
  struct Reading {
    const graph::Source& source;
    PixelType type;
    Box box;
    bool is_foreseen = false;
    std::optional<std::int64_t> tile;
    std::vector<Forecast::Need> needs;
  };

  Buffer part_of(const Reading& reading, const Box& whole);
  /// Null for a chunk that is not kept, and that no other tile needs.
  std::shared_ptr<Chunk> find(const Reading& reading, const Box& whole);
  /// Counts the chunk as read, and returns the part of it to keep, if any.
  std::optional<Box> settle(const Reading& reading, const Box& whole, Chunk& chunk);
  void rank(const Key& key, Chunk& chunk, std::int64_t rank, std::int64_t bytes);
  void drop(Key key);

  Claim claim_;
  std::int64_t room_;
  std::mutex mutex_;
  std::optional<Forecast> forecast_;
  std::map<Key, std::shared_ptr<Chunk>> chunks_;
  std::set<std::pair<std::int64_t, Key>> ranked_;
  std::int64_t uses_ = 0;
};

/// `box` is made of whole chunks, but at the image's edge.
void write_box(graph::Sink& sink, const Box& box, const Buffer& pixels);

}  // namespace voxmill::runtime
