#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace voxmill {

/// The pieces of `text` between the separators, empty ones too.
inline std::vector<std::string_view> split_at(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    pieces.push_back(text.substr(start, end - start));
    start = end + separator.size();
  }
  return pieces;
}

}  // namespace voxmill
