#include "io/text/data_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>

#include "core/folder.hpp"
#include "io/arrays.hpp"
#include "io/format.hpp"

namespace voxmill::io::text {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kMostFiles = 100'000;

void check_count(const fs::path& header, double count) {
  if (count <= kMostFiles) return;
  bad_file(header, fmt::format("has {} data files, but at most {} are read", count, kMostFiles));
}

}  // namespace

fs::path find_data(const fs::path& header, std::string_view name, bool allow_outside) {
  std::error_code error;
  if (fs::is_symlink(header, error)) {
    const fs::path folder = fs::canonical(header, error).parent_path();
    if (fs::exists(folder / name, error)) {
      return os::Confinement(folder, allow_outside).path_of(name);
    }
  }
  return os::Confinement(header.parent_path(), allow_outside).path_of(name);
}

std::vector<SampleFile> open_data(const fs::path& header, const std::vector<std::string>& names,
                                  bool allow_outside) {
  check_count(header, static_cast<double>(names.size()));
  std::vector<SampleFile> files;
  files.reserve(names.size());
  for (const std::string& name : names) {
    files.push_back({std::make_shared<os::InputFile>(find_data(header, name, allow_outside))});
  }
  return files;
}

std::int64_t count_files(const fs::path& header, const std::vector<std::int64_t>& lengths,
                         std::size_t rank) {
  double count = 1;
  for (std::size_t i = rank; i < lengths.size(); ++i) count *= static_cast<double>(lengths[i]);
  check_count(header, count);
  return static_cast<std::int64_t>(count);
}

std::vector<std::string> listed_names(Reader& reader) {
  std::vector<std::string> names;
  while (auto name = reader.line()) {
    if (!name->empty()) names.push_back(std::move(*name));
  }
  return names;
}

std::optional<Pattern> Pattern::of(std::string_view text) {
  const auto percent = text.rfind('%');
  if (percent == std::string_view::npos) return std::nullopt;
  const auto letter = text.find_first_not_of(".0123456789", percent + 1);
  if (letter == std::string_view::npos || text.find_first_of("diu", letter) != letter) {
    return std::nullopt;
  }
  Pattern pattern{.before = std::string(text.substr(0, percent))};
  std::string_view width = text.substr(percent + 1, letter - percent - 1);
  if (width.starts_with('0') || width.starts_with('.')) pattern.fill = '0';
  width.remove_prefix(width.find('.') + 1);
  pattern.width = parse<std::uint8_t>(width).value_or(0);

  // The name may have spaces, so the numbers are taken from the end.
  std::string_view rest = text.substr(letter + 1);
  while (pattern.numbers.size() < 4) {
    const auto space = rest.find_last_of(kSpaces);
    const auto number = parse<std::int32_t>(rest.substr(space + 1));
    if (space == std::string_view::npos || !number) break;
    pattern.numbers.insert(pattern.numbers.begin(), *number);
    rest = rest.substr(0, rest.find_last_not_of(kSpaces, space) + 1);
  }
  pattern.after = rest;
  // No file has a longer name, and there may be many of them.
  if (pattern.before.size() + pattern.after.size() > 1024) return std::nullopt;
  return pattern;
}

std::vector<std::string> Pattern::names(std::int64_t first, std::int64_t step,
                                        std::int64_t count) const {
  std::vector<std::string> all;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t number = first + i * step;
    all.push_back(fill == '0' ? fmt::format("{}{:0{}}{}", before, number, width, after)
                              : fmt::format("{}{:{}}{}", before, number, width, after));
  }
  return all;
}

std::int64_t share_of(const ImageInfo& info, std::size_t count) {
  const double bytes = claimed_bytes(info.type, info.shape);
  return static_cast<std::int64_t>(std::min(bytes / static_cast<double>(count), 0x1p60));
}

}  // namespace voxmill::io::text
