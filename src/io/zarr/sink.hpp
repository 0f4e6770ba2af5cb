#pragma once

#include <memory>

#include "io/format.hpp"

namespace voxmill::io::zarr {

/// An OME-Zarr image of one level.
std::shared_ptr<graph::Sink> create_store(const ImageInfo& info, const std::filesystem::path& path,
                                          const WriteOptions& options);

}  // namespace voxmill::io::zarr
