#pragma once

#include <memory>

#include "io/format.hpp"

namespace voxmill::io::zarr {

/// An OME-Zarr image, or labels inside one.
std::shared_ptr<graph::Sink> create_store(const ImageInfo& info, const std::filesystem::path& path,
                                          const WriteOptions& options);

struct SharedStore {
  std::shared_ptr<graph::Sink> sink;
  /// The hidden folder that is being filled.
  std::filesystem::path work;
};

/// The same, of one level, for several processes. The first gives no `work`, and alone finishes the
/// sink. The others give its `work`, and may write a chunk again or be killed at any point.
SharedStore share_store(const ImageInfo& info, const std::filesystem::path& path,
                        const WriteOptions& options, const std::filesystem::path& work);

}  // namespace voxmill::io::zarr
