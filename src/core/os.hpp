// The calls that depend on the operating system, apart from files (see file.hpp).
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace voxmill::os {

/// An environment variable, unless it is unset or empty.
std::optional<std::string> environment(const char* name);

/// Fresh pages, huge ones where the size allows; null if there are none.
void* map_pages(std::size_t bytes);
void unmap_pages(void* pages, std::size_t bytes);
/// Gives the unused pages of the C library's heap back to the system, where that can be done.
void shrink_heap();

std::int64_t physical_memory();
/// What this process could still take without swapping or passing its container's limit. The
/// system's files are looked for under `root`.
std::int64_t free_memory(const std::filesystem::path& root = "/");

/// Where this user's programs keep caches, if anywhere.
std::optional<std::filesystem::path> cache_directory();

/// A shared library that stays loaded.
class Library {
 public:
  /// Opens the first of `names` that the loader finds; throws `DeviceError` if there is none.
  explicit Library(const std::vector<std::string>& names);

  /// Points `function` at `symbol`; throws `DeviceError` if it is missing.
  template <class Function>
  void bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(find(symbol));
  }

 private:
  void* find(const char* symbol) const;

  void* handle_ = nullptr;
};

}  // namespace voxmill::os
