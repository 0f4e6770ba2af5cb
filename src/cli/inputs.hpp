// The files that a batch runs over, and their names.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace voxmill::cli {

inline constexpr std::string_view kName = "{name}";

struct Input {
  std::string path;
  /// What `kName` stands for.
  std::string name;
};

bool has_name(std::string_view path);

/// Puts `name` for each `kName`. What it puts there is not looked at again.
std::string with_name(std::string_view path, std::string_view name);

/// The file or folder itself, or what matches its wildcards and `kName`, in sorted order. An
/// extension matches in either case. Wildcards in folders below the last `kName` are left for
/// `read`, as a pattern of slices.
std::vector<Input> find_inputs(const std::string& pattern);

/// The paths on the lines of a file, or with "-" of standard input.
std::vector<Input> listed_inputs(const std::string& list);

}  // namespace voxmill::cli
