#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace voxmill::io::slices {

/// A path without its extension, as numbers and the words around them.
struct Name {
  Name(std::filesystem::path whole);

  struct Number {
    /// In lower case: all since the number before.
    std::string lead;
    /// Without leading zeros.
    std::string digits;
    /// Where it lies in the path, with them.
    std::size_t start = 0;
    std::size_t length = 0;
  };

  std::filesystem::path path;
  std::vector<Number> numbers;
  /// The same for all files of one format that differ in their numbers alone.
  std::string form;
  /// Numbers sort by value in it.
  std::string key;
};

bool comes_before(const Name& a, const Name& b);

}  // namespace voxmill::io::slices
