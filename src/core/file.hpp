// Files. Failures throw `FileError` with the path and the system's reason.
#pragma once

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <mutex>
#include <span>
#include <string>

#include "core/raw.hpp"

namespace voxmill::os {

/// A path for a message: in quotes, and on one line whatever it holds.
std::string in_quotes(const std::filesystem::path& path);

/// Throws "cannot `verb` `path`", with the system's words for the errno value `code`.
[[noreturn]] void cannot(std::string_view verb, const std::filesystem::path& path,
                         int code = errno);

/// Closes a file descriptor when it goes.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  ~Descriptor() { reset(); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int get() const { return number_; }
  bool is_open() const { return number_ >= 0; }
  /// Takes another descriptor. False if closing the old one reported a failed write.
  bool reset(int number = -1);

 private:
  int number_;
};

/// An open file. When another file is renamed over it, it gives its old bytes or an error.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::int64_t size() const { return size_; }
  /// Fills `bytes` from `offset` on. Throws if the file is too short, or was written to since it
  /// was opened. May be called from several threads.
  void read(std::int64_t offset, std::span<std::byte> bytes) const;
  /// The same for all the reads that `function` makes, on any threads, with one look for changes at
  /// the end. What it read may be used only once this has returned.
  void read_many(const std::function<void(const ReadBytes&)>& function) const;

 private:
  std::filesystem::path path_;
  std::filesystem::path absolute_;
  Descriptor descriptor_;
  std::int64_t size_ = 0;
  std::array<std::int64_t, 5> version_{};
};

/// A file that is written beside its target and takes the target's name only in `commit`, so that
/// a failed or killed run leaves the old file whole. An existing target keeps its permissions, and
/// a symbolic link stays one.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path target);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  const std::filesystem::path& path() const { return path_; }
  void append(std::span<const std::byte> bytes);
  std::int64_t appended() const { return appended_; }
  /// Any thread may write any part; `append` keeps a position of its own.
  void write(std::int64_t offset, std::span<const std::byte> bytes);
  /// Says how large the file will be, which makes writing it quicker.
  void reserve(std::int64_t bytes);
  /// Does the part of `commit` that may well fail, and leaves the target as it is.
  void seal();
  void commit();

 private:
  std::filesystem::path path_;
  /// `path_` after symbolic links.
  std::filesystem::path target_;
  /// Empty while the file has no name.
  std::filesystem::path temporary_;
  std::int64_t appended_ = 0;
  /// File systems let one thread write at a time, and keep the others spinning.
  std::mutex writing_;
  Descriptor descriptor_;
};

/// Room on disk that vanishes with this object or the process: in `TMPDIR`, or else /var/tmp, since
/// /tmp is often held in memory. Any thread may use any part.
class ScratchFile {
 public:
  ScratchFile();

  void read(std::int64_t offset, std::span<std::byte> bytes) const;
  void write(std::int64_t offset, std::span<const std::byte> bytes);

 private:
  std::filesystem::path folder_;
  std::mutex writing_;
  Descriptor descriptor_;
};

}  // namespace voxmill::os
