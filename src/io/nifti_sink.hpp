#pragma once

#include <filesystem>
#include <memory>

#include "voxmill/graph/io.hpp"
#include "voxmill/io/files.hpp"

namespace voxmill::io {

/// Writes a .nii or a .nii.gz file.
std::shared_ptr<graph::Sink> nifti_sink(const ImageInfo& info, const std::filesystem::path& path,
                                        const WriteOptions& options);

}  // namespace voxmill::io
