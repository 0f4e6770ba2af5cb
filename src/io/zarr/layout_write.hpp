// How an array that is written lies in its folder, and the metadata that says so.
#pragma once

#include <map>

#include "io/zarr/layout.hpp"

namespace voxmill::io::zarr {

/// Files of metadata, by their paths from some node.
using Documents = std::map<fs::path, Json>;

/// The same for all levels of a pyramid, but that a coarse one may be smaller than a chunk.
struct Packing {
  /// Of Zarr: 2 or 3.
  int format = 3;
  PixelType type = PixelType::uint8;
  AxisOrder axes;
  Shape chunk{};
  /// How many chunks a shard holds along each axis.
  std::optional<Shape> chunks_in_shard;
  std::vector<Codec> codecs;

  /// Refuses options that do not fit the image.
  Packing(const ImageInfo& info, AxisOrder axes, const WriteOptions& options, OmeVersion version);

  Layout layout(const Shape& shape) const;
  /// Adds the metadata of the array in `folder`.
  void describe(const Shape& shape, const fs::path& folder, Documents& documents) const;
};

/// Adds the metadata of the group in `folder`.
void describe_group(int format, const Json& attributes, const fs::path& folder,
                    Documents& documents);

std::string text_of(const Json& document);

}  // namespace voxmill::io::zarr
