// PNG files. libpng reads the header and interlaced pictures; other rows are coded by ISA-L and
// Voxmill's own filters, on several cores.
#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <string_view>
#include <vector>

#include "core/file.hpp"
#include "runtime/store.hpp"
#include "voxmill/io/files.hpp"

namespace voxmill::io::png {

// Private chunks, whose names tell an editor to drop them when it changes the pixels.
inline constexpr std::string_view kGeometryChunk = "vxGM";
inline constexpr std::string_view kLabelsChunk = "vxLB";

/// The stored rows of a picture that is not interlaced.
struct Rows {
  /// Of the first IDAT chunk.
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
  int depth = 8;
  /// What each stored number stands for, unless the numbers are the samples.
  std::vector<std::array<std::uint8_t, 4>> colours;
};

void decode_rows(const os::InputFile& file, const Rows& rows, const ImageInfo& info,
                 runtime::Store& store);

bool fits(const ImageInfo& info);
std::shared_ptr<graph::Sink> create_file(const ImageInfo& info, const std::filesystem::path& path,
                                         const WriteOptions& options);

}  // namespace voxmill::io::png
