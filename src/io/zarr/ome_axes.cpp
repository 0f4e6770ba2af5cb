// Which array is an image, and which of its dimensions is which axis.
#include <fmt/format.h>

#include <algorithm>

#include "core/letters.hpp"
#include "io/zarr/ome.hpp"

namespace voxmill::io::zarr {
namespace {

std::optional<Axis> axis_named(const Json& name) {
  const std::string word = lower_case(name.is_string() ? name.get<std::string>() : "");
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

}  // namespace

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

const Json& ome_attributes(const Node& group) {
  const Json& nested = member(group.attributes, "ome");
  const bool is_nested = nested.contains("multiscales") ||
                         (nested.is_object() && !group.attributes.contains("multiscales"));
  return is_nested ? nested : group.attributes;
}

std::size_t multiscale_count(const Node& node) {
  return node.is_array ? 0 : member(ome_attributes(node), "multiscales").size();
}

const Json& Multiscale::json() const { return ome_attributes(group).at("multiscales").at(number); }

std::vector<fs::path> Multiscale::level_paths() const {
  std::vector<fs::path> paths;
  parsing(group, [&] {
    for (const Json& level : json().at("datasets")) {
      const std::string text = level.at("path");
      paths.push_back(without_slash(fs::path(text).lexically_normal()));
    }
  });
  if (paths.empty()) bad_file(group.folder, "is damaged: it lists no levels");
  return paths;
}

const Json& system_name(const Json& reference) {
  return reference.is_string() ? reference : member(reference, "name");
}

const Json& Multiscale::system_axes(const Json& name) const {
  for (const Json& system : member(json(), "coordinateSystems")) {
    if (member(system, "name") == name) return member(system, "axes");
  }
  return member(json(), "axes");
}

const Json& Multiscale::own_system() const {
  const Json& steps = member(json().at("datasets").at(0), "coordinateTransformations");
  return system_name(member(steps.is_array() && !steps.empty() ? steps.back() : steps, "output"));
}

std::optional<AxisOrder> read_axes(const Multiscale& image, const Extents& shape) {
  return parsing(image.group, [&]() -> std::optional<AxisOrder> {
    const Json& listed = image.system_axes(image.own_system());
    if (listed.is_null()) {
      // As fixed before version 0.3.
      return shape.size() == kAxisCount ? std::optional(AxisOrder{kT, kC, kZ, kY, kX})
                                        : std::nullopt;
    }
    if (listed.size() != shape.size()) {
      bad_file(image.group.folder, fmt::format("is damaged: it lists {} axes for {} dimensions",
                                               listed.size(), shape.size()));
    }
    return listed_axes(image.group, listed, shape);
  });
}

AxisOrder without_added(const Node& group, const Extents& shape, AxisOrder axes) {
  for (const Json& name : member(member(group.attributes, "voxmill"), "added_axes")) {
    for (std::size_t d = 0; d < axes.size(); ++d) {
      if (shape[d] == 1 && axes[d] == axis_named(name)) axes[d].reset();
    }
  }
  return axes;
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

}  // namespace voxmill::io::zarr
