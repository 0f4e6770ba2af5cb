// Reading and writing image files. The extension, in either case, names the format; `read` also
// knows DICOM by its contents, and takes a folder or a pattern of slices. docs/files.md says what
// each format holds.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "voxmill/filters/asimage.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill {

enum class ByteOrder : std::uint8_t { little, big };

constexpr std::array<std::string_view, 2> names_of(ByteOrder /*tag*/) { return {"little", "big"}; }

/// A format refuses an option that it does not have.
struct ReadOptions {
  /// The first six override what the file says, as in `Description`. `axes` rename those that the
  /// image would have had, in the order tzyxc; where the file names none they are in its own order.
  std::optional<std::string> axes;
  std::optional<Lengths> spacing;
  std::optional<Unit> unit;
  std::optional<Affine> affine;
  std::optional<Image> like;
  std::optional<bool> labels;

  /// Which of several images, as the error for want of it lists them.
  std::optional<std::string> series;
  /// Which level of a pyramid; 0 is the finest.
  std::optional<int> level;
  /// Whether slices that are unevenly spaced are interpolated onto an even grid.
  bool resample = false;
  /// Whether a header may name a file outside its own folder.
  bool allow_outside = false;

  /// For a file without a header: its shape, slowest axis first, and the bytes before its samples.
  std::optional<PerAxis<std::int64_t>> shape;
  std::optional<PixelType> dtype;
  std::optional<std::int64_t> offset;
  std::optional<ByteOrder> byte_order;
};

/// Reads the header now, and the pixels when they are needed. If the file is replaced
/// meanwhile, the image gives its old pixels or throws `FileError`.
Image read(const std::filesystem::path& path, const ReadOptions& options = {});

enum class Compression : std::uint8_t { none, deflate, zstd, blosc };

constexpr std::array<std::string_view, 4> names_of(Compression /*tag*/) {
  return {"none", "deflate", "zstd", "blosc"};
}

/// Of OME-Zarr: 0.4 is stored as Zarr v2, and the others as Zarr v3.
enum class OmeVersion : std::uint8_t { v0_4, v0_5, v0_6 };

constexpr std::array<std::string_view, 3> names_of(OmeVersion /*tag*/) {
  return {"0.4", "0.5", "0.6"};
}

/// A format refuses an option that it does not have.
struct WriteOptions {
  std::optional<Compression> compression;
  /// For OME-Zarr; by default 0.5, or 0.6 for an image that is sheared.
  std::optional<OmeVersion> version;
  /// For OME-Zarr: a chunk's length along all the spatial axes, along each of them, or along each
  /// of the image's axes. By default a chunk holds up to 1 MiB.
  std::optional<PerAxis<int>> chunks;
  /// How many levels a pyramid has, each half the size of the one before.
  std::optional<int> levels;
  /// Whether a pyramid averages values or picks them. By default it averages only floats, since
  /// integers may be labels.
  std::optional<bool> blend;
  /// For JPEG, from 1 to 100.
  std::optional<int> quality;
  std::optional<ByteOrder> byte_order;
  /// For OME-Zarr: the shape of the files that chunks are gathered in, given as `chunks` is.
  std::optional<PerAxis<int>> shards;
};

/// Computes the image and saves it with its type and geometry, or refuses a format that cannot hold
/// it. The old file stays whole until the new one is complete, so the output may be the input.
void write(const Image& image, const std::filesystem::path& path, const WriteOptions& options = {});

using WarningHandler = void (*)(const std::string& message);

/// `write` warns before any work, on the thread that called it, of geometry or a header that a file
/// will lack or that other programs will not see in it. By default the line goes to standard error.
/// If the handler throws, nothing is written.
void set_warning_handler(WarningHandler function);

/// The name of the format that a file of this name would have, if any.
std::optional<std::string_view> format_name(const std::filesystem::path& path);

}  // namespace voxmill
