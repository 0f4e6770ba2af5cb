#include "cli/inputs.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <fstream>
#include <iostream>
#include <optional>

#include "core/folder.hpp"
#include "core/letters.hpp"
#include "io/format.hpp"
#include "io/slices/sequence.hpp"

namespace voxmill::cli {
namespace {

namespace fs = std::filesystem;

using io::slices::exists_at;
using io::slices::is_folder;
using io::slices::is_pattern;

/// Of the longest that a format has; 0 for none.
std::size_t extension_length(const fs::path& path) {
  std::size_t length = 0;
  for (const io::Format* format : io::formats()) {
    for (const std::string_view extension : format->extensions) {
      if (io::has_extension(path, extension)) length = std::max(length, extension.size());
    }
  }
  return length;
}

/// Without folders and extensions. What follows a dot in "1.2.840.7" is no extension.
std::string bare_name(const fs::path& given) {
  fs::path path = absolute(given).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  std::size_t length = extension_length(path);
  const std::string last = path.extension().string();
  if (length == 0 && last.size() > 1 && std::isalpha(static_cast<unsigned char>(last[1])) != 0 &&
      !is_folder(path))
    length = last.size();
  std::string name = path.filename().string();
  if (length < name.size()) name.resize(name.size() - length);
  if (name.size() > 4 && io::has_extension(name, ".ome")) name.resize(name.size() - 4);
  return name;
}

bool matches(const std::string& pattern, const std::string& entry) {
  return fnmatch(pattern.c_str(), entry.c_str(), FNM_PERIOD) == 0;
}

std::string escaped(std::string_view name) {
  std::string text;
  for (const char letter : name) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos) text += '\\';
    text += letter;
  }
  return text;
}

/// The first and shortest name with which `part` matches `entry`.
std::optional<std::string> name_in(const std::string& part, const std::string& entry) {
  if (!matches(with_name(part, "*"), entry)) return std::nullopt;
  const std::string before = part.substr(0, part.find(kName));
  for (std::size_t start = 0; start < entry.size(); ++start) {
    if (!matches(before, entry.substr(0, start))) continue;
    for (std::size_t length = 1; start + length <= entry.size(); ++length) {
      std::string name = entry.substr(start, length);
      if (matches(with_name(part, escaped(name)), entry)) return name;
    }
  }
  return std::nullopt;
}

std::string with_lower_extension(const std::string& entry) {
  const std::size_t start = entry.size() - extension_length(entry);
  return entry.substr(0, start) + lower_case(entry.substr(start));
}

/// Adds what `part` of a pattern matches in the folder `outer`, whose name may be known by now.
void add_matches(const Input& outer, const std::string& part, std::vector<Input>& found) {
  const fs::path folder = outer.path;
  const fs::path literal = folder / with_name(part, outer.name);
  const bool seeks_name = outer.name.empty() && has_name(part);
  if (!seeks_name && exists_at(literal)) return found.push_back({literal, outer.name});
  if (!(seeks_name || is_pattern(part)) || !is_folder(folder)) return;
  for (const std::string& entry : os::names_in(folder / ".")) {
    for (const std::string& form : {entry, with_lower_extension(entry)}) {
      const std::optional<std::string> name = seeks_name ? name_in(part, form) : outer.name;
      if (!name || !matches(with_name(part, escaped(*name)), form)) continue;
      found.push_back({folder / entry, *name});
      break;
    }
  }
}

}  // namespace

bool has_name(std::string_view path) { return path.find(kName) != std::string_view::npos; }

std::string with_name(std::string_view path, std::string_view name) {
  std::string text;
  for (std::size_t at = path.find(kName); at != std::string_view::npos; at = path.find(kName)) {
    text.append(path.substr(0, at)).append(name);
    path.remove_prefix(at + kName.size());
  }
  return text.append(path);
}

std::vector<Input> find_inputs(const std::string& pattern) {
  if (pattern.empty()) throw ValueError("batch: the name of a file is empty");
  // A file that is missing fails in its turn, like one that is damaged.
  if (exists_at(pattern) || !(has_name(pattern) || is_pattern(pattern)))
    return {{pattern, bare_name(pattern)}};

  const std::size_t end =
      has_name(pattern) ? pattern.find('/', pattern.rfind(kName)) : std::string::npos;
  std::vector<Input> found(1);
  for (const fs::path& part : fs::path(pattern.substr(0, end))) {
    std::vector<Input> inner;
    for (const Input& outer : found) add_matches(outer, part, inner);
    found = std::move(inner);
  }
  if (end != std::string::npos) {
    const std::string rest = pattern.substr(end);
    std::erase_if(found, [&](const Input& input) {
      return is_pattern(rest) ? !is_folder(input.path) : !exists_at(input.path + rest);
    });
    for (Input& input : found) input.path += rest;
  }
  if (found.empty())
    throw FileError(fmt::format("batch: nothing matches {}", os::in_quotes(pattern)), ENOENT);
  for (Input& input : found) {
    if (input.name.empty()) input.name = bare_name(input.path);
  }
  return found;
}

std::vector<Input> listed_inputs(const std::string& list) {
  std::ifstream file;
  if (list != "-") file.open(list);
  std::istream& lines = list == "-" ? std::cin : file;
  std::vector<Input> inputs;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    if (line.ends_with('\r')) line.pop_back();
    if (line.find('\0') != std::string::npos)
      throw FileError(fmt::format("batch: the list {} is not UTF-8 text", os::in_quotes(list)));
    if (line.find_first_not_of(" \t") != std::string::npos)
      inputs.push_back({line, bare_name(line)});
  }
  if (!lines.eof()) io::in_step("batch", [&] { os::cannot("read the list", list); });
  if (inputs.empty())
    throw ValueError(fmt::format("batch: the list {} names no file", os::in_quotes(list)));
  return inputs;
}

}  // namespace voxmill::cli
