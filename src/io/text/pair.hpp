// Writing a header and its samples as two files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "io/samples.hpp"

namespace voxmill::io::text {

/// A header, given the name of its data file and that file's size.
using DetachedHeader = std::function<std::string(std::string_view name, std::int64_t bytes)>;

/// Writes the header to `path`, and the samples beside it in a file that ends in `extension`. It
/// replaces no data file but the old header's, and at every moment `path` gives either the old
/// image or the new one.
std::shared_ptr<graph::Sink> write_pair(const ImageInfo& info, Packing packing,
                                        const std::filesystem::path& path,
                                        std::string_view extension, const DetachedHeader& header);

}  // namespace voxmill::io::text
