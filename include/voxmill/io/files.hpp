// Reading and writing image files. The extension, in either case, names the format: NIfTI (.nii,
// .nii.gz, and to read .hdr and .img), PNG (.png), TIFF (.tif, .tiff), YUV4MPEG2 (.y4m) or OME-Zarr
// (a folder named .zarr or .ome.zarr, and to read any image or array inside one).
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "voxmill/filters/asimage.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill {

/// Reads the header now, and the pixels when they are needed. If the file is replaced
/// meanwhile, the image gives its old pixels or throws `FileError`. `description` overrides what
/// the file says; its `axes` rename those that the image would have had, in the order tzyxc.
Image read(const std::filesystem::path& path, const Description& description = {});

enum class Compression : std::uint8_t { none, deflate, zstd, blosc };

constexpr std::array<std::string_view, 4> names_of(Compression /*tag*/) {
  return {"none", "deflate", "zstd", "blosc"};
}

/// Of OME-Zarr: 0.4 is stored as Zarr v2, and 0.5 as Zarr v3.
enum class OmeVersion : std::uint8_t { v0_4, v0_5 };

constexpr std::array<std::string_view, 2> names_of(OmeVersion /*tag*/) { return {"0.4", "0.5"}; }

/// A format refuses an option that it does not have.
struct WriteOptions {
  std::optional<Compression> compression;
  /// For OME-Zarr; 0.5 by default.
  std::optional<OmeVersion> version;
  /// For OME-Zarr: a chunk's length along all the spatial axes, along each of them, or along each
  /// of the image's axes. By default a chunk holds up to 1 MiB.
  std::optional<PerAxis<int>> chunks;
};

/// Computes the image and saves it with its type and geometry, or refuses a format that cannot hold
/// it. The old file stays whole until the new one is complete, so the output may be the input.
void write(const Image& image, const std::filesystem::path& path, const WriteOptions& options = {});

/// The name of the format that a file of this name would have, if any.
std::optional<std::string_view> format_name(const std::filesystem::path& path);

}  // namespace voxmill
