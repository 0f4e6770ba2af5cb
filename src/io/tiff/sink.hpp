#pragma once

#include <filesystem>
#include <memory>

#include "voxmill/graph/io.hpp"
#include "voxmill/io/files.hpp"

namespace voxmill::io::tiff {

/// An OME-TIFF if the name says so, and else an ImageJ hyperstack.
std::shared_ptr<graph::Sink> create_file(const ImageInfo& info, const std::filesystem::path& path,
                                         const WriteOptions& options);

}  // namespace voxmill::io::tiff
