// Reading and writing image files. The extension, in either case, names the format: NIfTI (.nii,
// .nii.gz, and to read .hdr and .img) or PNG (.png).
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "voxmill/filters/asimage.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill {

/// Reads the header now, and the pixels once, when they are first needed. If the file is replaced
/// meanwhile, the image gives its old pixels or throws `FileError`. `description` overrides what
/// the file says; its `axes` rename those that the image would have had, in the order tzyxc.
Image read(const std::filesystem::path& path, const Description& description = {});

enum class Compression : std::uint8_t { none, deflate, zstd, blosc };

constexpr std::array<std::string_view, 4> names_of(Compression /*tag*/) {
  return {"none", "deflate", "zstd", "blosc"};
}

/// A format refuses an option that it does not have.
struct WriteOptions {
  std::optional<Compression> compression;
};

/// Computes the image and saves it with its type and geometry, or refuses a format that cannot hold
/// it. The old file stays whole until the new one is complete, so the output may be the input.
void write(const Image& image, const std::filesystem::path& path, const WriteOptions& options = {});

/// The name of the format that a file of this name would have, if any.
std::optional<std::string_view> format_name(const std::filesystem::path& path);

}  // namespace voxmill
