#include "io/zarr/node.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>

namespace voxmill::io::zarr {
namespace {

constexpr std::int64_t kMostJsonBytes = 64 << 20;
constexpr int kMostNesting = 100;

/// Puts quotes round the bare NaN and Infinity that Python writes. Refuses nesting so deep that to
/// copy or print the value could overflow the stack.
std::string strict_json(std::string_view text, const fs::path& path) {
  std::string strict;
  int depth = 0;
  bool in_string = false;
  while (!text.empty()) {
    std::size_t length = 1;
    std::string_view quote;
    if (text[0] == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (text[0] == '\\') length = 2;
    } else if (text[0] == '[' || text[0] == '{') {
      if (++depth > kMostNesting) bad_file(path, "is damaged: its JSON is nested too deeply");
    } else if (text[0] == ']' || text[0] == '}') {
      --depth;
    } else {
      for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
        if (text.starts_with(word)) length = word.size(), quote = "\"";
      }
    }
    strict.append(quote).append(text.substr(0, length)).append(quote);
    text.remove_prefix(std::min(length, text.size()));
  }
  return strict;
}

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

/// Links stay as they are, but where ".." follows one.
fs::path entrance_of(const fs::path& path) {
  std::error_code ignored;
  fs::path folder;
  for (const fs::path& part : fs::absolute(path, ignored)) {
    folder /= part;
    if (part == "..") folder = fs::weakly_canonical(folder, ignored);
  }
  folder = without_slash(folder.lexically_normal());
  return is_metadata(folder.filename().native()) ? folder.parent_path() : folder;
}

fs::path top_of(fs::path folder) {
  for (fs::path outer = folder; outer.has_relative_path(); outer = outer.parent_path()) {
    if (has_extension(outer, ".zarr") && (outer == folder || node_file(outer))) return outer;
  }
  while (folder.has_relative_path() && node_file(folder.parent_path())) {
    folder = folder.parent_path();
  }
  return folder;
}

}  // namespace

std::string read_text(const fs::path& path) {
  const os::InputFile file(path);
  if (file.size() > kMostJsonBytes) {
    bad_file(path, fmt::format("has {} bytes, but metadata may have 64 MiB", file.size()));
  }
  std::string text(file.size(), ' ');
  file.read(0, std::as_writable_bytes(std::span(text)));
  return text;
}

Json read_json(const fs::path& path) {
  Json json = Json::parse(strict_json(read_text(path), path), nullptr, false);
  if (!json.is_object()) bad_file(path, "is truncated or damaged: it is not a JSON object");
  return json;
}

Store::Store(const fs::path& path, bool allow_outside)
    : entrance_(entrance_of(path)), top_(top_of(entrance_)), within_(top_, allow_outside) {}

void Store::confine(const fs::path& path) const { within_.path_of(path.lexically_relative(top_)); }

Node Store::node(const fs::path& folder) const {
  confine(node_file(folder).value_or(folder));
  confine(folder / ".zattrs");
  return read_node(folder);
}

std::vector<Node> Store::groups_around(const fs::path& folder) const {
  std::vector<Node> groups;
  for (fs::path outer = folder; outer.native().size() > top_.native().size();) {
    outer = outer.parent_path();
    if (node_file(outer)) groups.push_back(node(outer));
  }
  return groups;
}

std::optional<fs::path> node_file(const fs::path& folder) {
  for (const char* name : {"zarr.json", ".zarray", ".zgroup"}) {
    if (is_there(folder / name)) return folder / name;
  }
  return std::nullopt;
}

Node read_node(const fs::path& folder) {
  const std::optional<fs::path> file = node_file(folder);
  if (!file) {
    std::error_code error;
    const fs::directory_iterator can_be_listed(folder, error);
    if (error) os::cannot("open", folder, error.value());
    bad_file(folder, "is no Zarr array or group: it has no zarr.json, .zarray or .zgroup");
  }
  Node node{folder, *file, file->filename() == "zarr.json" ? 3 : 2};
  node.metadata = read_json(*file);
  if (const Json& format = member(node.metadata, "zarr_format"); format != node.format) {
    bad_file(*file, fmt::format("has zarr_format {}, not {}", excerpt(format), node.format));
  }
  if (node.format == 3) {
    node.is_array = member(node.metadata, "node_type") == "array";
    node.attributes = std::move(node.metadata["attributes"]);
    node.metadata.erase("attributes");
  } else {
    node.is_array = file->filename() == ".zarray";
    if (is_there(folder / ".zattrs")) node.attributes = read_json(folder / ".zattrs");
  }
  return node;
}

bool is_metadata(std::string_view name) {
  return name == "zarr.json" || name == ".zarray" || name == ".zgroup" || name == ".zattrs" ||
         name == ".zmetadata";
}

fs::path without_slash(fs::path path) {
  while (path.has_parent_path() && path.has_relative_path() &&
         (!path.has_filename() || path.filename() == ".")) {
    path = path.parent_path();
  }
  return path;
}

const Json& member(const Json& object, std::string_view name) {
  static const Json kNull;
  const auto found = object.find(name);
  return found == object.end() ? kNull : *found;
}

std::string excerpt(const Json& value) {
  const std::string text = value.dump(-1, ' ', true, Json::error_handler_t::replace);
  return text.size() <= 80 ? text : text.substr(0, 77) + "...";
}

void unsupported(const Node& node, std::string_view what, const Json& value) {
  bad_file(node.folder, fmt::format("has the {} {}, which is not supported", what, excerpt(value)));
}

}  // namespace voxmill::io::zarr
