#pragma once

#include <span>
#include <string>

namespace voxmill::cli {

/// Prints what the headers of files say. `words` are those of `read`, with any number of paths. Of
/// several files it reports those that fail, goes on, and throws at the end.
void print_info(std::span<const std::string> words, bool as_json);

/// In quotes. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(const std::string& text);

}  // namespace voxmill::cli
