// The files that a detached header names.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/samples.hpp"
#include "io/text/reader.hpp"

namespace voxmill::io::text {

/// Where the file that `header` calls `name` lies. A header that is a symbolic link has two
/// folders: that of the file which it stands for, and then its own.
std::filesystem::path find_data(const std::filesystem::path& header, std::string_view name,
                                bool allow_outside);

std::vector<SampleFile> open_data(const std::filesystem::path& header,
                                  const std::vector<std::string>& names, bool allow_outside);

/// How many files hold an array of `lengths`, fastest first, if each has `rank` of its dimensions.
/// Refuses too many.
std::int64_t count_files(const std::filesystem::path& header,
                         const std::vector<std::int64_t>& lengths, std::size_t rank);

/// The remaining lines that are not empty.
std::vector<std::string> listed_names(Reader& reader);

/// Numbered names, as in "slice%03d.raw 1 40 1".
struct Pattern {
  std::string before;
  std::string after;
  int width = 0;
  char fill = ' ';
  /// Those that follow the name; at most four.
  std::vector<std::int64_t> numbers;

  /// Nothing if the text has no place for a number.
  static std::optional<Pattern> of(std::string_view text);
  std::vector<std::string> names(std::int64_t first, std::int64_t step, std::int64_t count) const;
};

/// The bytes that each of `count` files holds of an image; more than any file, if it is absurd.
std::int64_t share_of(const ImageInfo& info, std::size_t count);

}  // namespace voxmill::io::text
