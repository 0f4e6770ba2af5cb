#include "backends/gpu/binary_cache.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "core/file.hpp"
#include "core/os.hpp"

namespace voxmill::gpu {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kMostBytes = std::int64_t{256} << 20;
constexpr std::string_view kExtension = ".vmkernel";
constexpr std::size_t kDigestSize = 32;

std::string digest(std::string_view bytes, std::string_view salt = {}) {
  const XXH128_hash_t hash =
      XXH3_128bits_withSeed(bytes.data(), bytes.size(), XXH3_64bits(salt.data(), salt.size()));
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

fs::path path_of(std::string_view recipe) {
  const auto chosen = os::environment("VOXMILL_CACHE");
  const fs::path folder = chosen ? fs::path(*chosen) : os::cache_directory().value() / "voxmill";
  return folder / digest(recipe).append(kExtension);
}

// Removes the entries that have gone unused for longest, and no other file.
void trim(const fs::path& folder) {
  std::vector<std::pair<fs::file_time_type, fs::directory_entry>> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == kExtension)
      entries.emplace_back(entry.last_write_time(), entry);
  }
  std::ranges::sort(entries, std::greater{});
  std::uintmax_t bytes = 0;
  for (const auto& [time, entry] : entries) {
    bytes += entry.file_size();
    if (bytes > kMostBytes) fs::remove(entry);
  }
}

}  // namespace

// An entry is a checksum and then the binary. A bad one is left for the next store to replace:
// deleting it could remove a good one that another process has just put there.
std::optional<std::string> find_binary(std::string_view recipe) try {
  const fs::path path = path_of(recipe);
  const os::InputFile file(path);
  if (file.size() > kMostBytes) return std::nullopt;
  std::string entry(file.size(), '\0');
  file.read(0, std::as_writable_bytes(std::span(entry)));
  std::string binary = entry.substr(kDigestSize);
  if (!entry.starts_with(digest(binary, recipe))) return std::nullopt;
  std::error_code read_only;
  fs::last_write_time(path, fs::file_time_type::clock::now(), read_only);
  return binary;
} catch (const std::exception&) {
  return std::nullopt;
}

void store_binary(std::string_view recipe, std::string_view binary) try {
  const fs::path path = path_of(recipe);
  fs::create_directories(path.parent_path());
  const std::string entry = digest(binary, recipe).append(binary);
  os::OutputFile file(path);
  file.append(std::as_bytes(std::span(entry)));
  file.commit();
  trim(path.parent_path());
} catch (const std::exception&) {
  return;  // The kernel will be compiled again next time.
}

}  // namespace voxmill::gpu
