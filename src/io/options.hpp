#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "core/file.hpp"
#include "filters/declare.hpp"
#include "voxmill/io/files.hpp"

namespace voxmill {

/// A version is as likely to be given as the number 0.4 as in quotes.
template <>
OmeVersion Converter<OmeVersion>::from_argument(const Argument& given);

}  // namespace voxmill

namespace voxmill::io {

/// From an argument for each of the parameters of `read`.
ReadOptions to_read_options(std::span<const Argument> arguments);

/// Refuses values outside the declared ranges.
void check_write_options(const WriteOptions& options);

/// Refuses an empty image, which no format holds.
void require_samples(std::string_view step, const ImageInfo& info);

/// The compression that the user chose, or else the first of `allowed`. Refuses any other.
inline Compression choose_compression(const WriteOptions& options,
                                      const std::filesystem::path& path,
                                      std::initializer_list<Compression> allowed) {
  const Compression chosen = options.compression.value_or(*allowed.begin());
  if (std::ranges::find(allowed, chosen) != allowed.end()) return chosen;
  std::vector<std::string_view> names;
  for (const Compression one : allowed) names.push_back(name_of(one));
  refuse("write", "compression", name_of(chosen),
         fmt::format("{} for {}", fmt::join(names, " or "), os::in_quotes(path)));
}

}  // namespace voxmill::io
