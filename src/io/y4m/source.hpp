#pragma once

#include <filesystem>

#include "voxmill/io/files.hpp"

namespace voxmill::io::y4m {

/// A regular file as an image with the axes tyx or tyxc, which is read by region.
Image open(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace voxmill::io::y4m
