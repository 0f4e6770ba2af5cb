#pragma once

#include <filesystem>
#include <memory>

#include "voxmill/graph/io.hpp"
#include "voxmill/io/files.hpp"

namespace voxmill::io::tiff {

/// Whether a plain .tif takes the shape.
bool fits(const ImageInfo& info);

/// An OME-TIFF if the name says so or it is tiled, and else an ImageJ hyperstack.
std::shared_ptr<graph::Sink> create_file(const ImageInfo& info, const std::filesystem::path& path,
                                         const WriteOptions& options);

}  // namespace voxmill::io::tiff
