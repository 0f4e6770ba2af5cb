#include "io/zarr/level.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "graph/header.hpp"
#include "io/zarr/bioformats.hpp"

namespace voxmill::io::zarr {
namespace {

/// Writers often leave out "image-label", and only list an image in the group "labels".
bool is_label(const Store& store, const Node& group) {
  if (!member(ome_attributes(group), "image-label").is_null()) return true;
  return std::ranges::any_of(store.groups_around(group.folder), [&](const Node& outer) {
    const Json& listed = member(ome_attributes(outer), "labels");
    const Json name = group.folder.lexically_relative(outer.folder).generic_string();
    return listed.is_array() && std::find(listed.begin(), listed.end(), name) != listed.end();
  });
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

Level level_of(Layout layout, AxisOrder axes) {
  ImageInfo info{layout.type, along_axes(axes, layout.shape), set_of(axes)};
  return {std::move(layout), std::move(axes), std::move(info)};
}

/// The channels' names, colours and windows, and the colours of labels.
std::shared_ptr<const Header> header_of(const Node& group, const ImageInfo& info) {
  const Json& omero = member(ome_attributes(group), "omero");
  const Json& colors = member(member(ome_attributes(group), "image-label"), "colors");
  if (omero.empty() && colors.empty()) return nullptr;
  Tracks tracks = tracks_of(info.shape);
  for (const Axis axis : kAllAxes) tracks[axis].number = axis;
  const Json looks{{"omero", omero}, {"colors", colors}};
  return std::make_shared<Header>(
      Header{std::string(kFormatName), looks.dump(), info.shape, info.geometry, tracks});
}

}  // namespace

Level open_array(const Node& array, const ReadOptions& options) {
  const Layout layout = read_layout(array);
  return level_of(layout, plain_axes(array, layout.shape, options));
}

Level open_level(const Store& store, Multiscale image, std::size_t number,
                 const ReadOptions& options) {
  const Node array = store.node(image.group.folder / image.level_paths().at(number));
  const Layout layout = read_layout(array);
  const std::optional<AxisOrder> listed = read_axes(image, layout.shape);
  const AxisOrder axes = listed ? *listed : plain_axes(array, layout.shape, options);
  Level level = level_of(layout, without_added(image.group, layout.shape, axes));
  add_calibration(store, image, axes);
  level.info.geometry = read_geometry(image, number, axes, level.info.shape);
  level.info.labels = is_label(store, image.group);
  level.info.header = header_of(image.group, level.info);
  return level;
}

}  // namespace voxmill::io::zarr
