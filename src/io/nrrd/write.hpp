#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "voxmill/graph/io.hpp"
#include "voxmill/io/files.hpp"

namespace voxmill::io::nrrd {

/// Whether the name ends as Slicer's do for one sort of file: ".seg.nrrd" for the `sort` ".seg".
bool is_named_as(const std::filesystem::path& path, std::string_view sort);

std::shared_ptr<graph::Sink> create(const ImageInfo& info, const std::filesystem::path& path,
                                    const WriteOptions& options);

}  // namespace voxmill::io::nrrd
