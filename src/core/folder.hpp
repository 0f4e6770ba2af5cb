// Folders that stand for one image. Failures throw `FileError`.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/file.hpp"

namespace voxmill::os {

/// The names of a folder's entries, sorted.
std::vector<std::string> names_in(const std::filesystem::path& folder);

/// Whether this machine alone keeps the clock and the locks of the file system at `path`.
bool is_local(const std::filesystem::path& path);

/// Keeps the names that a file gives to other files within one folder and those below it, wherever
/// "..", absolute paths and symbolic links lead.
class Confinement {
 public:
  /// An empty `folder` is the current one.
  Confinement(const std::filesystem::path& folder, bool allow_outside);

  /// `folder / name`, which need not exist. Throws if it lies outside and that is not allowed. May
  /// be called from several threads.
  std::filesystem::path path_of(const std::filesystem::path& name) const;

 private:
  std::filesystem::path folder_;
  /// `folder_` after symbolic links; empty if names may lead anywhere.
  std::filesystem::path real_;
};

/// Tells whether the files of a folder are still what they were, without listing or holding them.
class FolderWatch {
 public:
  /// `anchor` is a file that goes with its folder, such as the one that describes the others.
  explicit FolderWatch(const std::filesystem::path& anchor);

  /// The anchor's folder, as an absolute path.
  const std::filesystem::path& folder() const { return folder_; }
  /// To be called after `name` in the folder was read, or was found missing. Throws if the anchor
  /// is gone or is another file, or if `name` may have been written or removed since the start.
  void check(const std::filesystem::path& name) const;

 private:
  std::filesystem::path anchor_;
  std::filesystem::path folder_;
  std::array<std::int64_t, 4> version_{};
  std::chrono::nanoseconds start_{};
};

/// A folder that is written beside its target and takes the target's place only in `commit`. An
/// existing target keeps its permissions, and a symbolic link stays one. What a killed process left
/// beside the same target is removed.
class OutputFolder {
 public:
  /// With `shared`, which another's `share` gave, this one only adds files to that one's folder.
  explicit OutputFolder(const std::filesystem::path& target,
                        const std::filesystem::path& shared = {});
  ~OutputFolder();
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  /// Absolute, and after symbolic links.
  const std::filesystem::path& target() const { return target_; }
  /// Lets other processes join in. Their files appear whole or not at all, and may be written
  /// twice.
  std::filesystem::path share();
  /// Makes a file, and the folders that lead to it. May be called from several threads.
  void write(const std::filesystem::path& name, std::span<const std::byte> bytes);
  /// The same for a file of `count` parts, each of which is asked for when its turn comes.
  void write(const std::filesystem::path& name, std::int64_t count,
             const std::function<std::span<const std::byte>(std::int64_t)>& part);
  /// Takes over an entry of the target, which also stays where it is.
  void keep(const std::filesystem::path& name);
  /// Whatever else the target holds is deleted.
  void commit();

 private:
  void begin();
  void make_folders(const std::filesystem::path& name);

  std::filesystem::path path_;
  std::filesystem::path target_;
  /// Hidden beside the target. It holds the new folder, and a file that is locked while we live.
  std::filesystem::path work_;
  Descriptor lock_;
  bool is_guest_ = false;
};

/// While it lives, others that lock the same folder wait, where the file system has locks.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder);

 private:
  Descriptor descriptor_;
};

}  // namespace voxmill::os
