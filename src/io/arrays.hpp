// What .npy and raw files share: an array whose axes have no names.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

#include "voxmill/io/files.hpp"

namespace voxmill::io {

/// An image with these lengths, slowest first, along `axes`. Without those, up to three are spatial
/// and more need the option `axes`, which `read` applies afterwards.
ImageInfo array_info(const std::filesystem::path& path, PixelType type,
                     std::span<const std::int64_t> lengths, const ReadOptions& options,
                     std::optional<Axes> axes = {});

}  // namespace voxmill::io
