#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace voxmill::io::dicom {

/// A file, and what messages call it. The names of files in a folder often hold a patient's name or
/// a UID, which the user has not typed and may not want in a log.
struct Member {
  std::filesystem::path path;
  std::string label;

  /// Calls `function`. A `Fault` becomes a `FileError`, and none of those shows `path`.
  void guard(const std::function<void()>& function) const;
};

/// Up to `most` of the files in a folder and its sub-folders: by depth, and then by name. Hidden
/// ones and links to folders are left out.
std::vector<Member> members_of(const std::filesystem::path& folder, std::size_t most);

}  // namespace voxmill::io::dicom
