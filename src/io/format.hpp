// What a file format provides, and what formats share. A new format is a file that defines a
// `Registered` format.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/copy.hpp"
#include "core/raw.hpp"
#include "io/holds.hpp"
#include "runtime/store.hpp"
#include "voxmill/core/buffer.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/graph/image.hpp"
#include "voxmill/io/files.hpp"

namespace voxmill::io {

/// The images that a path offers, as far as headers tell.
struct Contents {
  struct Series {
    /// What to give as `series`.
    std::string name;
    std::string text;
  };
  std::vector<Series> series;
  int levels = 1;
};

struct Format {
  std::string_view name;
  /// In lower case, with the dot. Messages suggest the first.
  std::vector<std::string_view> extensions;
  /// Reads the header, and returns an image that will read the pixels.
  Image (*open)(const std::filesystem::path& path, const ReadOptions& options);
  /// Refuses an image that the format cannot hold and makes sure that the file can be written, so
  /// that neither is found out after the work. Null for a format that is only read.
  std::shared_ptr<graph::Sink> (*create)(const ImageInfo& info, const std::filesystem::path& path,
                                         const WriteOptions& options);
  /// The options of `read` and `write` that it has, beyond a `Description` and `compression`.
  std::vector<std::string_view> options;
  /// Whether it reads a folder, a pattern, or a file whose name has no known extension.
  bool (*recognises)(const std::filesystem::path& path) = nullptr;
  /// Whether the extension is that of a folder, into which a path may lead on.
  bool is_folder = false;
  Holds holds;
  /// For `voxmill info`; it does not need `series`. Null if a file has one image of one level.
  Contents (*contents)(const std::filesystem::path& path, const ReadOptions& options) = nullptr;
};

/// A static object that enters its format in `formats`.
struct Registered : Format {
  explicit Registered(Format format);
};

std::span<const Format* const> formats();

/// Null for an unknown extension.
const Format* find_format(const std::filesystem::path& path);

/// The format that `read` would use. Refuses a path that none takes, and options that it lacks.
const Format& format_to_read(const std::filesystem::path& path, const ReadOptions& options);

/// Opens one of the files that make up an image. Unlike `read`, it applies no `Description`.
inline Image open_file(const std::filesystem::path& path, const ReadOptions& options) {
  return format_to_read(path, options).open(path, options);
}

/// Ignores the case of the path.
bool has_extension(const std::filesystem::path& path, std::string_view extension);

/// Throws `FileError`: the path, then `fault`, such as "is truncated".
[[noreturn]] void bad_file(const std::filesystem::path& path, std::string_view fault);

/// Calls `function`, and puts the name of `step` before the message of a `FileError`.
template <class Function>
auto in_step(std::string_view step, const Function& function) {
  try {
    return function();
  } catch (const FileError& error) {
    throw FileError(std::string(step) + ": " + error.what(), error.code);
  }
}

/// Calls `format.create`. Its file errors, and later the sink's, begin with `step`.
std::shared_ptr<graph::Sink> create(std::string_view step, const Format& format,
                                    const ImageInfo& info, const std::filesystem::path& path,
                                    const WriteOptions& options = {});

/// An image of `source`, whose file errors begin with "read".
Image from_file(ImageInfo info, std::shared_ptr<const graph::Source> source);

/// For a file that can only be decoded from its start. When pixels are first needed, `decode`
/// writes them all to the store, which the image keeps: in memory or, past the budget, on disk.
Image decoded_once(ImageInfo info, std::function<void(runtime::Store&)> decode);

/// Uncleared memory from the pool.
inline Buffer allocate_bytes(std::int64_t count) {
  return allocate_host(PixelType::uint8, {1, 1, 1, count, 1});
}

/// Deflate, which gzip and PNG use, cannot expand data more than this. A header that claims more
/// is refused before anything is allocated.
inline constexpr std::int64_t kMostExpansion = 1032;

}  // namespace voxmill::io
