#include <fnmatch.h>

#include <algorithm>
#include <string>
#include <utility>

#include "core/folder.hpp"
#include "core/job.hpp"
#include "core/letters.hpp"
#include "io/format.hpp"
#include "io/slices/name.hpp"
#include "io/slices/sequence.hpp"

namespace voxmill::io::slices {
namespace {

namespace fs = std::filesystem;

/// An extension matches in either case. Brackets may be part of a name that exists.
void add_matches(const fs::path& folder, const fs::path& part, Paths& matches) {
  stop_if_cancelled();
  if (exists_at(folder / part)) return matches.push_back(folder / part);
  if (!is_pattern(part) || !is_folder(folder)) return;
  const auto folded = [](const fs::path& name) {
    return name.stem().string() + lower_case(name.extension());
  };
  const std::string pattern = folded(part);
  for (const std::string& name : os::names_in(folder.empty() ? "." : folder)) {
    if (::fnmatch(pattern.c_str(), folded(name).c_str(), FNM_PERIOD) == 0 ||
        ::fnmatch(part.c_str(), name.c_str(), FNM_PERIOD) == 0) {
      matches.push_back(folder / name);
    }
  }
}

Paths expand(const fs::path& pattern) {
  Paths found{{}};
  for (const fs::path& part : pattern) {
    if (part.empty()) continue;
    for (const fs::path& folder : std::exchange(found, {})) add_matches(folder, part, found);
  }
  return found;
}

}  // namespace

bool exists_at(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path.empty() ? "." : path, ignored);
}

bool is_pattern(const fs::path& path) {
  return path.string().find_first_of("*?[") != std::string::npos;
}

Paths find_files(const fs::path& path, bool raw) {
  const bool is_listed = is_folder(path);
  Paths files = is_listed ? Paths() : expand(path);
  if (!is_listed && files.empty()) {
    throw FileError("no file matches " + os::in_quotes(path), ENOENT);
  }
  if (is_listed) {
    for (const std::string& name : os::names_in(path)) {
      if (!name.starts_with('.')) files.push_back(path / name);
    }
  }
  std::erase_if(files, [&](const fs::path& file) {
    const Format* format = find_format(file.filename());
    if (format != nullptr && format->name == "DICOM" && !is_listed) {
      bad_file(path,
               "matches DICOM files, whose order is not that of their names; give their folder");
    }
    if (raw) return is_folder(file);
    return format == nullptr || format->name == "DICOM" || (!format->is_folder && is_folder(file));
  });
  if (files.empty()) {
    bad_file(path, is_listed ? "is a folder without images of a known format"
                             : "matches no images of a known format");
  }

  std::vector<Name> names(files.begin(), files.end());
  std::ranges::sort(names, &comes_before);
  std::ranges::transform(names, files.begin(), &Name::path);
  // The pixels of a detached header lie beside it, and may have an extension that is known too.
  const auto is_data = [&](const fs::path& file) {
    if (raw || !(has_extension(file, ".img") || has_extension(file, ".raw"))) return false;
    return std::ranges::any_of(
        std::array{".hdr", ".HDR", ".mhd", ".MHD", ".nhdr", ".NHDR"},
        [&](auto kind) { return exists_at(fs::path(file).replace_extension(kind)); });
  };
  if (!std::ranges::all_of(files, is_data)) std::erase_if(files, is_data);
  return files;
}

}  // namespace voxmill::io::slices
