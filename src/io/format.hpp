// What a file format provides, and what formats share. A new format is a file that defines a
// `Format`, and an entry in the table in format.cpp.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "voxmill/core/buffer.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill::io {

/// Encodes host pixels, of any strides, and puts their file in place.
using Saver = std::function<void(const Buffer&)>;

struct Format {
  std::string_view name;
  /// In lower case, with the dot.
  std::vector<std::string_view> extensions;
  /// Reads the header, and returns an image that will read the pixels.
  Image (*open)(const std::filesystem::path& path);
  /// Refuses an image that the format cannot hold and makes sure that the file can be written, so
  /// that neither is found out after the work.
  Saver (*prepare)(const ImageInfo& info, const std::filesystem::path& path);
};

extern const Format kNifti;
extern const Format kPng;

std::span<const Format* const> formats();

/// Null for an unknown extension.
const Format* find_format(const std::filesystem::path& path);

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

/// Calls `format.prepare`. Its file errors, and later the saver's, begin with `step`.
Saver prepare(std::string_view step, const Format& format, const ImageInfo& info,
              const std::filesystem::path& path);

/// An image that calls `decode` when its pixels are first needed, and keeps them.
Image decoded_once(ImageInfo info, std::function<Buffer()> decode);

/// The same host samples without gaps, in the order tzyxc; a copy only if need be.
Buffer make_dense(const Buffer& pixels);

/// The memory of a host buffer that has no gaps.
inline std::span<std::byte> bytes_of(const Buffer& buffer) {
  return {buffer.address(), static_cast<std::size_t>(buffer.bytes())};
}

/// Uncleared memory from the pool.
inline Buffer allocate_bytes(std::int64_t count) {
  return allocate_host(PixelType::uint8, {1, 1, 1, count, 1});
}

/// Deflate, which gzip and PNG use, cannot expand data more than this. A header that claims more
/// is refused before anything is allocated.
inline constexpr std::int64_t kMostExpansion = 1032;

}  // namespace voxmill::io
