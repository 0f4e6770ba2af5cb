#include "core/system.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <string_view>

namespace voxmill::os {
namespace {

/// The rest of the first line that begins with `key`, without the punctuation around it.
std::optional<std::string> value_in(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const std::size_t start = line.find_first_not_of(" \t:=\"", key.size());
    if (line.starts_with(key) && start != std::string::npos)
      return line.substr(start, line.find_last_not_of('"') + 1 - start);
  }
  return std::nullopt;
}

}  // namespace

std::string system_text() {
  utsname names{};
  uname(&names);
  std::string text = fmt::format("{} {} {}", names.sysname, names.release, names.machine);
  if (const auto name = value_in("/etc/os-release", "PRETTY_NAME")) text = *name + ", " + text;
#ifdef _CS_GNU_LIBC_VERSION
  std::array<char, 64> library{};
  if (confstr(_CS_GNU_LIBC_VERSION, library.data(), library.size()) > 0)
    text += fmt::format(", {}", library.data());
#endif
  return text;
}

std::string processor_name() { return value_in("/proc/cpuinfo", "model name").value_or("unknown"); }

std::optional<std::string> nvidia_driver_version() {
  return value_in("/sys/module/nvidia/version", "");
}

}  // namespace voxmill::os
