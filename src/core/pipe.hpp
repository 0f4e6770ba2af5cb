// Bytes that come and go in order: standard input and output, named "-", and named pipes. Failures
// throw `FileError`.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include "core/file.hpp"

namespace voxmill::os {

/// Whether `path` is "-", or else something that cannot be sought in or replaced.
bool is_pipe(const std::filesystem::path& path);
bool is_standard_output(const std::filesystem::path& path);

/// Also reads a regular file. Refuses a terminal.
class InputPipe {
 public:
  /// While no bytes come, `idle` is called ten times a second; it may throw.
  InputPipe(const std::filesystem::path& path, std::function<void()> idle);

  /// For messages.
  const std::string& name() const { return name_; }
  /// Fills `bytes`, unless the input ends first. Returns how many came.
  std::size_t read(std::span<std::byte> bytes);

 private:
  std::string name_;
  std::function<void()> idle_;
  Descriptor descriptor_;
};

/// Holds nothing back. Refuses a terminal. A named pipe waits for its reader at the first `write`.
class OutputPipe {
 public:
  explicit OutputPipe(std::filesystem::path path);

  void write(std::span<const std::byte> bytes);

 private:
  void open();

  std::filesystem::path path_;
  std::string name_;
  Descriptor descriptor_;
};

}  // namespace voxmill::os
