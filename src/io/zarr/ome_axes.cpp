// Which array is an image, and which of its dimensions is which axis.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "io/zarr/ome.hpp"

namespace voxmill::io::zarr {
namespace {

std::optional<Axis> axis_named(const Json& name) {
  std::string word = name.is_string() ? name.get<std::string>() : "";
  for (char& letter : word) letter = std::tolower(static_cast<unsigned char>(letter));
  if (word == "time") return kT;
  if (word == "channel") return kC;
  if (word.size() != 1 || kAxisLetters.find(word) == std::string::npos) return std::nullopt;
  return static_cast<Axis>(kAxisLetters.find(word));
}

/// Version 0.3 lists only names. Later the type counts, and the name tells among spatial axes.
std::optional<Axis> declared_axis(const Json& axis) {
  const std::optional<Axis> named = axis_named(axis.is_string() ? axis : member(axis, "name"));
  const Json& type = member(axis, "type");
  if (type == "time" || type == "channel") return axis_named(type);
  return type == "space" && named && !kSpatialAxes.has(*named) ? std::nullopt : named;
}

AxisOrder listed_axes(const Node& group, const Json& listed, const Extents& shape) {
  AxisOrder axes(shape.size());
  const auto take = [&](std::size_t d, std::optional<Axis> axis) {
    if (!axes[d] && std::ranges::count(axes, axis) == 0) axes[d] = axis;
  };
  for (std::size_t d = 0; d < axes.size(); ++d) take(d, declared_axis(listed.at(d)));
  for (std::size_t d = axes.size(); d-- > 0;) {
    if (member(listed.at(d), "type") == "space") {
      for (const Axis axis : {kX, kY, kZ}) take(d, axis);
    } else if (shape[d] != 1) {
      take(d, kC);  // OME allows a custom axis in the place of the channels.
    }
    if (!axes[d] && shape[d] != 1) {
      bad_file(group.folder, fmt::format("has the axis {}, for which none of tzyxc is left",
                                         excerpt(listed.at(d))));
    }
  }
  return axes;
}

}  // namespace

const Json& ome_attributes(const Node& group) {
  const Json& nested = member(group.attributes, "ome");
  return nested.is_object() ? nested : group.attributes;
}

std::vector<fs::path> level_paths(const Node& group) {
  const Json& multiscales = member(ome_attributes(group), "multiscales");
  std::vector<fs::path> paths;
  if (group.is_array || multiscales.is_null()) return paths;
  parsing(group, [&] {
    for (const Json& level : multiscales.at(0).at("datasets")) {
      const std::string text = level.at("path");
      const fs::path path = without_slash(fs::path(text).lexically_normal());
      if (path.empty() || path.is_absolute() || *path.begin() == ".." || path == "." ||
          text.find('\0') != std::string::npos) {
        bad_file(group.folder,
                 fmt::format("has a level at {}, which is not inside it", excerpt(text)));
      }
      paths.push_back(path);
    }
  });
  if (paths.empty()) bad_file(group.folder, "is damaged: it lists no levels");
  return paths;
}

AxisOrder read_axes(const Node& group, const Extents& shape) {
  return parsing(group, [&] {
    const Json& listed = member(ome_attributes(group).at("multiscales").at(0), "axes");
    const bool is_later = member(group.attributes, "ome").is_object();
    if (listed.is_null() && shape.size() == kAxisCount && !is_later) {
      return AxisOrder{kT, kC, kZ, kY, kX};  // As fixed before version 0.3.
    }
    if (listed.size() != shape.size()) {
      bad_file(
          group.folder,
          fmt::format("is damaged or later than OME-Zarr 0.5: it lists {} axes for {} dimensions",
                      listed.size(), shape.size()));
    }
    AxisOrder axes = listed_axes(group, listed, shape);
    for (const Json& name : member(member(group.attributes, "voxmill"), "added_axes")) {
      for (std::size_t d = 0; d < axes.size(); ++d) {
        if (shape[d] == 1 && axes[d] == axis_named(name)) axes[d].reset();
      }
    }
    return axes;
  });
}

std::optional<AxisOrder> named_axes(const Node& array, std::size_t rank) {
  AxisOrder axes;
  for (const Json& name : array.format == 3 ? member(array.metadata, "dimension_names")
                                            : member(array.attributes, "_ARRAY_DIMENSIONS")) {
    const std::optional<Axis> axis = axis_named(name);
    if (!axis || std::ranges::count(axes, axis) > 0) return std::nullopt;
    axes.push_back(axis);
  }
  return axes.size() == rank ? std::optional(axes) : std::nullopt;
}

AxisOrder stored_axes(Axes axes) {
  AxisOrder order;
  for (const Axis axis : {kT, kC, kZ, kY, kX}) {
    if (axes.has(axis) || axis == kY || axis == kX) order.emplace_back(axis);
  }
  return order;
}

}  // namespace voxmill::io::zarr
