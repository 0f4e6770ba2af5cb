// MetaImage: a header of "Key = value" lines, and samples after it (.mha) or beside it (.mhd).
#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <string_view>

#include "voxmill/graph/io.hpp"
#include "voxmill/io/files.hpp"

namespace voxmill::io::metaimage {

/// In the order of `PixelType`.
inline constexpr std::array<std::string_view, 11> kElementTypes{
    "MET_UCHAR", "MET_UCHAR",      "MET_CHAR",      "MET_USHORT", "MET_SHORT", "MET_UINT",
    "MET_INT",   "MET_ULONG_LONG", "MET_LONG_LONG", "MET_FLOAT",  "MET_DOUBLE"};

std::shared_ptr<graph::Sink> create(const ImageInfo& info, const std::filesystem::path& path,
                                    const WriteOptions& options);

}  // namespace voxmill::io::metaimage
