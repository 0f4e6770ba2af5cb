// What Linux says is free, in the whole system and in each control group around this process.
#include <algorithm>
#include <array>
#include <fstream>
#include <limits>
#include <string_view>

#include "core/os.hpp"

namespace voxmill::os {
namespace {

namespace fs = std::filesystem;

// The number after `name` in a file of words, or with no name the first.
std::optional<std::int64_t> number_in(const fs::path& path, std::string_view name = {}) {
  std::ifstream file(path);
  for (std::string word; word != name && file >> word;) {
  }
  std::int64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

struct Hierarchy {
  std::string_view marker, mount, limit, usage;
  /// Pages of files, which the system gives up when asked.
  std::array<std::string_view, 2> caches;
};

constexpr std::array<Hierarchy, 2> kHierarchies{
    {{"::", "sys/fs/cgroup", "memory.max", "memory.current", {"inactive_file", "active_file"}},
     {":memory:",
      "sys/fs/cgroup/memory",
      "memory.limit_in_bytes",
      "memory.usage_in_bytes",
      {"total_inactive_file", "total_active_file"}}}};

std::int64_t free_in_group(const Hierarchy& hierarchy, const fs::path& folder) {
  const std::optional<std::int64_t> limit = number_in(folder / hierarchy.limit);
  if (!limit) return std::numeric_limits<std::int64_t>::max();
  std::int64_t used = number_in(folder / hierarchy.usage).value_or(0);
  for (const std::string_view cache : hierarchy.caches)
    used -= number_in(folder / "memory.stat", cache).value_or(0);
  return std::max<std::int64_t>(*limit - std::max<std::int64_t>(used, 0), 0);
}

}  // namespace

std::int64_t free_memory(const fs::path& root) {
  std::int64_t least =
      number_in(root / "proc/meminfo", "MemAvailable:").value_or(physical_memory() / 2048) * 1024;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    for (const Hierarchy& hierarchy : kHierarchies) {
      const std::size_t at = line.find(hierarchy.marker);
      if (at == std::string::npos) continue;
      // In a container the mount itself is the group, and the folders below it do not exist.
      fs::path folder = root / hierarchy.mount;
      least = std::min(least, free_in_group(hierarchy, folder));
      for (const fs::path& name :
           fs::path(line.substr(at + hierarchy.marker.size())).relative_path()) {
        least = std::min(least, free_in_group(hierarchy, folder /= name));
      }
    }
  }
  return least;
}

}  // namespace voxmill::os
