// OME-Zarr and plain Zarr: from a path to the array that it means, and the image around that.
#include <fmt/format.h>

#include <algorithm>

#include "io/zarr/ome.hpp"
#include "io/zarr/sink.hpp"
#include "io/zarr/source.hpp"

namespace voxmill::io::zarr {
namespace {

struct Level {
  Node group;
  std::size_t number = 0;
};

/// The groups that hold `folder`, from the nearest to the top of the store.
std::vector<Node> groups_around(const fs::path& folder) {
  std::vector<Node> groups;
  for (fs::path outer = folder; outer.has_relative_path() && !has_extension(outer, ".zarr");) {
    outer = outer.parent_path();
    if (node_file(outer)) groups.push_back(read_node(outer));
  }
  return groups;
}

/// Writers often leave out "image-label", and only list an image in the group "labels".
bool is_label(const Node& group, const fs::path& folder) {
  if (!member(ome_attributes(group), "image-label").is_null()) return true;
  return std::ranges::any_of(groups_around(folder), [&](const Node& outer) {
    const Json& listed = member(ome_attributes(outer), "labels");
    const Json name = folder.lexically_relative(outer.folder).generic_string();
    return listed.is_array() && std::find(listed.begin(), listed.end(), name) != listed.end();
  });
}

/// The image that has the array in `folder` as a level, if any.
std::optional<Level> image_around(const fs::path& folder) {
  for (Node& group : groups_around(folder)) {
    const std::vector<fs::path> levels = level_paths(group);
    const auto found = std::ranges::find(levels, folder.lexically_relative(group.folder));
    if (found != levels.end()) return Level{std::move(group), std::size_t(found - levels.begin())};
  }
  return std::nullopt;
}

/// Passes from the top of a store of bioformats2raw to its only series. Refuses any other group
/// that is not an image.
Node image_in(Node group) {
  if (!level_paths(group).empty()) return group;
  std::vector<std::string> members = os::names_in(group.folder);
  std::erase_if(members,
                [&](auto& name) { return name == "OME" || !node_file(group.folder / name); });
  if (members.size() == 1 && !member(ome_attributes(group), "bioformats2raw.layout").is_null()) {
    Node series = read_node(group.folder / members[0]);
    if (!level_paths(series).empty()) return series;
    group = std::move(series);
  }
  if (members.empty()) bad_file(group.folder, "is a group with no image or array in it");
  bad_file(group.folder,
           "is not one image; add one of its members to the path: " + excerpt(members));
}

/// Unnamed dimensions take axes in the order tzyxc, which the user's `axes` then rename.
AxisOrder plain_axes(const Node& array, const Extents& shape, const ReadOptions& options) {
  const std::size_t rank = shape.size();
  if (std::optional<AxisOrder> named = named_axes(array, rank)) return *named;
  if (rank > kAxisCount) {
    bad_file(array.folder, fmt::format("has {} dimensions, but an image may have 5", rank));
  }
  if (rank > 3 && !options.axes) {
    throw ValueError(fmt::format(
        "read: {} is an array of {} with no names for its dimensions, so it needs axes, one letter "
        "of \"tzyxc\" for each, such as \"{}\"",
        os::in_quotes(array.folder), fmt::join(shape, "x"), rank == 4 ? "czyx" : "tczyx"));
  }
  const auto* first = kAllAxes.begin() + (rank == kAxisCount ? 0 : kC - rank);
  return {first, first + rank};
}

fs::path absolute_folder(const fs::path& path) {
  std::error_code ignored;
  return without_slash(fs::absolute(path, ignored).lexically_normal());
}

Image open(const fs::path& given, const ReadOptions& options) {
  const fs::path path = without_slash(given);
  Node node = read_node(path);
  std::optional<Level> level;
  if (node.is_array) {
    level = image_around(absolute_folder(path));
  } else {
    level = {image_in(std::move(node))};
    node = read_node(level->group.folder / level_paths(level->group)[level->number]);
  }
  // Read once more, since only from now on would it show if the store were replaced.
  os::FolderWatch watch(node.file);
  node = read_node(node.folder);
  if (level) level->group = read_node(level->group.folder);
  Layout layout = read_layout(node);

  AxisOrder axes =
      level ? read_axes(level->group, layout.shape) : plain_axes(node, layout.shape, options);
  ImageInfo info{
      .type = layout.type, .shape = along_axes(axes, layout.shape), .name = path.string()};
  for (const std::optional<Axis> axis : axes) {
    if (axis) info.axes.set(*axis, true);
  }
  if (level) {
    info.geometry = read_geometry(level->group, level->number, axes);
    info.labels = is_label(level->group, absolute_folder(level->group.folder));
  }
  return from_file(std::move(info),
                   array_source(std::move(watch), std::move(layout), std::move(axes)));
}

const Registered kZarr({.name = "OME-Zarr",
                        .extensions = {".zarr", ".ome.zarr"},
                        .open = &open,
                        .create = &create_store,
                        .options = {"version", "chunks"},
                        .is_folder = true});

}  // namespace
}  // namespace voxmill::io::zarr
