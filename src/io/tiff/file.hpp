#pragma once

#include <filesystem>

#include "io/tiff/page.hpp"

namespace voxmill::io::tiff {

/// All the pages in a file's chain.
struct File {
  explicit File(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return reader.path(); }
  Directory tags(const Page& page) { return {reader, page.directory}; }

  Reader reader;
  Pages pages;
  /// Those that are no reduced copies, masks or labels of slides; at least one.
  Pages images;
};

/// The reduced copies of a page, from the largest.
Pages levels_below(const Page& page);

}  // namespace voxmill::io::tiff
