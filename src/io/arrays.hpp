// Arrays as a header or the user describes them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

#include "voxmill/io/files.hpp"

namespace voxmill::io {

/// As a double, which no lengths can overflow.
inline double claimed_bytes(PixelType type, std::span<const std::int64_t> lengths) {
  double bytes = size_of(type);
  for (const std::int64_t length : lengths) bytes *= static_cast<double>(length);
  return bytes;
}

/// An image with these lengths, slowest first, along `axes`. Without those, up to three are spatial
/// and more need the option `axes`, which `read` applies afterwards.
ImageInfo array_info(const std::filesystem::path& path, PixelType type,
                     std::span<const std::int64_t> lengths, const ReadOptions& options,
                     std::optional<Axes> axes = {});

}  // namespace voxmill::io
