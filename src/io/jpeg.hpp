// JPEG files, through libjpeg-turbo.
#pragma once

// jpeglib.h needs FILE and size_t.
#include <cstdio>
// clang-format off
#include <jpeglib.h>
// clang-format on

#include <filesystem>
#include <memory>
#include <string_view>

#include "voxmill/graph/io.hpp"
#include "voxmill/io/files.hpp"

namespace voxmill::io::jpeg {

/// A private segment begins with `note_start`, and goes on with the geometry. It names the shape
/// because editors may copy it to a picture of another.
inline constexpr int kNoteMarker = JPEG_APP0 + 15;
std::string note_start(const Shape& shape);

/// Makes libjpeg throw `FileError`, where a C program would jump. It does so too for damage that
/// libjpeg would paint over.
struct Faults : jpeg_error_mgr {
  Faults(std::filesystem::path file, std::string_view what);

  std::filesystem::path path;
  std::string_view fault;
};

bool fits(const ImageInfo& info);
std::shared_ptr<graph::Sink> create_file(const ImageInfo& info, const std::filesystem::path& path,
                                         const WriteOptions& options);

}  // namespace voxmill::io::jpeg
