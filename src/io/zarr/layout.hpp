// How an array lies in its folder. Lists of lengths are in the order of the array's dimensions.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/zarr/codecs.hpp"
#include "io/zarr/node.hpp"

namespace voxmill::io::zarr {

using Extents = std::vector<std::int64_t>;

/// The axis of the image that each dimension is. A dimension of length 1 may be none.
using AxisOrder = std::vector<std::optional<Axis>>;

/// From the samples of a chunk, or the entries of a shard's index, to bytes.
struct Coding {
  /// The dimensions from the slowest to the fastest.
  std::vector<std::size_t> order;
  std::vector<Stage> stages;
};

/// A shard holds many chunks, or smaller shards, with an index of each one's offset and size.
struct Sharding {
  /// How many it holds along each dimension.
  Extents counts;
  /// The index has one more dimension, of length 2.
  Coding index;
  bool has_index_first = false;
};

inline constexpr std::int64_t kMostChunksInShard = 1 << 22;
/// The offset and the size of a chunk that its shard lacks.
inline constexpr std::uint64_t kAbsent = ~std::uint64_t{0};

struct Layout {
  PixelType type = PixelType::uint8;
  Extents shape;
  /// Chunks at the array's edge are stored at this size too.
  Extents chunk;
  Coding coding;
  /// From the shards that are files to those that hold the chunks.
  std::vector<Sharding> shardings;
  /// The sample that fills missing chunks.
  std::array<std::byte, 8> fill{};
  /// Whether keys begin with "c".
  bool has_key_prefix = true;
  char separator = '/';

  /// The name of the file at `position` in the grid of chunks, or of shards if there are such.
  std::string key(const Extents& position) const;
  /// The position in the grid of chunks of the one that holds the image's sample `at`.
  Extents position(const AxisOrder& axes, const Index& at) const;
  std::int64_t chunk_bytes() const;
  /// The bytes of a decoded chunk, as samples along the image's axes.
  Buffer view(const AxisOrder& axes, Buffer bytes) const;
};

/// Refuses by name what it cannot decode.
Layout read_layout(const Node& array);

/// The product, or a number beyond any limit where that would overflow.
std::int64_t product(const Extents& lengths, std::int64_t factor = 1);

/// Of a dense block of `shape` whose dimensions are stored in `order`.
Extents strides_of(const Extents& shape, const std::vector<std::size_t>& order);

/// 1 along the axes that no dimension is.
Shape along_axes(const AxisOrder& axes, const Extents& lengths);

/// The dimensions of C's order: 0, 1, 2 and so on.
std::vector<std::size_t> ascending(std::size_t rank);

}  // namespace voxmill::io::zarr
