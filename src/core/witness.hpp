// What a file was when it was opened, in a form that holds in other processes and on other
// machines.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

namespace voxmill::os {

struct Stamp {
  std::int64_t size = 0;
  /// In nanoseconds.
  std::int64_t written = 0;
  /// 0 on a shared file system, where machines may not agree on it.
  std::uint64_t inode = 0;

  bool matches(const Stamp& other) const {
    return size == other.size && written == other.written &&
           (inode == other.inode || inode == 0 || other.inode == 0);
  }
};

struct Identity {
  /// In the order of opening.
  std::vector<Stamp> files;
  /// For a folder: a time after which none of its files was written.
  std::optional<std::chrono::nanoseconds> since;
};

/// While it lives, each `InputFile` and `FolderWatch` that this thread makes adds to `identity`. A
/// watch that finds `since` set starts from then.
class Witness {
 public:
  explicit Witness(Identity& identity);
  ~Witness();
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;

  /// Null if there is no witness.
  static Identity* identity();

 private:
  Identity* outer_;
};

}  // namespace voxmill::os
