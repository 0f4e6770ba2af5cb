// A Zarr store is a tree of folders. Each is a node: a group, or an array with its chunks.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/folder.hpp"
#include "io/format.hpp"

namespace voxmill::io::zarr {

namespace fs = std::filesystem;
using Json = nlohmann::json;

struct Node {
  fs::path folder;
  /// zarr.json, .zarray or .zgroup in the folder.
  fs::path file;
  /// Of Zarr: 2 or 3.
  int format = 3;
  bool is_array = false;
  /// What `file` says, but for the attributes.
  Json metadata;
  Json attributes;
};

/// The file that makes a node of `folder`, if there is one.
std::optional<fs::path> node_file(const fs::path& folder);

/// Refuses a folder that is no node.
Node read_node(const fs::path& folder);

/// The folders that make up one store. Its paths are absolute.
class Store {
 public:
  /// The store that `path` is or leads into: the nearest folder whose name ends in .zarr, or else
  /// the outermost of the groups around it.
  Store(const fs::path& path, bool allow_outside);

  /// The folder that `path` named.
  const fs::path& entrance() const { return entrance_; }
  /// Refuses a path that leads outside, unless that is allowed. May be called from several threads.
  void confine(const fs::path& path) const;
  Node node(const fs::path& folder) const;
  /// The groups that hold `folder`, from the nearest to the top.
  std::vector<Node> groups_around(const fs::path& folder) const;

 private:
  fs::path entrance_;
  fs::path top_;
  os::Confinement within_;
};

/// All of a file of metadata.
std::string read_text(const fs::path& path);
/// Refuses anything but an object.
Json read_json(const fs::path& path);

/// Whether a file of this name describes a node.
bool is_metadata(std::string_view name);

/// "a.zarr/" as "a.zarr".
fs::path without_slash(fs::path path);

/// Null where `object` has no such member, or is no object.
const Json& member(const Json& object, std::string_view name);

/// The start of a value, for a message.
std::string excerpt(const Json& value);

[[noreturn]] void unsupported(const Node& node, std::string_view what, const Json& value);

/// Calls `function`, and reports a member that is missing or of the wrong kind as a fault of
/// `node`.
template <class Function>
auto parsing(const Node& node, const Function& function) {
  try {
    return function();
  } catch (const Json::exception& error) {
    const std::string_view words = error.what();
    bad_file(node.folder,
             "has damaged metadata:" + std::string(words.substr(words.find(' '), 200)));
  }
}

}  // namespace voxmill::io::zarr
