#include "io/zarr/labels.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "filters/declare.hpp"
#include "io/zarr/target.hpp"

namespace voxmill::io::zarr {
namespace {

/// A store from elsewhere must not steer a write to other files.
const fs::path& no_link(const fs::path& path) {
  if (std::error_code missing; fs::is_symlink(path, missing)) {
    bad_file(path, "is a symbolic link, through which labels are not written");
  }
  return path;
}

void replace(const fs::path& path, const Json& document) {
  os::OutputFile file(no_link(path));
  const std::string text = text_of(document);
  file.append(std::as_bytes(std::span(text)));
  file.commit();
}

Multiscale image_in(const Store& store, const fs::path& folder) {
  Node group = store.node(folder);
  if (multiscale_count(group) == 0) bad_file(folder, "is not one image, so it cannot have labels");
  return {std::move(group)};
}

/// The file in which a group keeps a copy of its members' metadata, if it does.
std::optional<fs::path> consolidated_in(const Node& group) {
  std::error_code ignored;
  if (group.format == 2 && fs::exists(group.folder / ".zmetadata", ignored))
    return group.folder / ".zmetadata";
  if (member(group.metadata, "consolidated_metadata").is_object()) return group.file;
  return std::nullopt;
}

/// Readers trust that copy. `documents` have absolute paths, and are all that `replaced` now has.
void consolidate(const Node& group, const fs::path& replaced, const Documents& documents) {
  const std::optional<fs::path> file = consolidated_in(group);
  if (!file) return;
  Json whole = read_json(no_link(*file));
  auto& copies = (group.format == 2 ? whole : whole.at("consolidated_metadata"))
                     .at("metadata")
                     .get_ref<Json::object_t&>();
  const auto key = [&](const fs::path& path) {
    return path.lexically_relative(group.folder).generic_string();
  };
  std::erase_if(copies,
                [&](const auto& copy) { return copy.first.starts_with(key(replaced) + "/"); });
  for (const auto& [path, document] : documents) {
    const std::string name = key(group.format == 2 ? path : path.parent_path());
    if (name != ".") copies[name] = document;
  }
  replace(*file, whole);
}

}  // namespace

std::unique_ptr<LabelPlace> LabelPlace::at(const fs::path& path) {
  std::error_code ignored;
  const fs::path folder = fs::absolute(path, ignored).parent_path();
  if (folder.filename() != "labels" || path.filename() == ".." || !node_file(folder.parent_path()))
    return nullptr;
  return std::make_unique<LabelPlace>(path);
}

LabelPlace::LabelPlace(const fs::path& path)
    : store_(path, true),
      labels_(no_link(no_link(store_.entrance()).parent_path())),
      image_(image_in(store_, labels_.parent_path())),
      finest_(open_level(store_, image_, 0, {})) {
  const Json name = path.filename().string();
  if (is_metadata(path.filename().native()) ||
      Json::parse(name.dump(-1, ' ', true, Json::error_handler_t::replace)) != name) {
    refuse("write", "path", os::in_quotes(path), "a name in UTF-8 that Zarr does not use itself");
  }
  if (node_file(labels_)) {
    const Node group = read_node(labels_);
    if (group.is_array || multiscale_count(group) > 0 || group.format != image_.group.format) {
      bad_file(labels_, "is not a group of labels in its image's version of Zarr");
    }
  }
  for (const char* file : {"zarr.json", ".zattrs", ".zgroup"}) no_link(labels_ / file);
  for (const Node& group : store_.groups_around(labels_))
    no_link(consolidated_in(group).value_or(""));
  std::error_code error;
  has_made_folder_ = fs::create_directory(labels_, error);
  if (error) os::cannot("write", labels_, error.value());
}

LabelPlace::~LabelPlace() {
  // This fails for a folder with anything in it.
  if (std::error_code ignored; has_made_folder_) fs::remove(labels_, ignored);
}

std::vector<Shape> LabelPlace::fit(ImageInfo& info, WriteOptions& options) const {
  const ImageInfo& image = finest_.info;
  const std::string name = os::in_quotes(image_.group.folder);
  if (is_float(info.type)) {
    throw TypeError(fmt::format("write: the labels of {} must be integers, not {}; use astype",
                                name, name_of(info.type)));
  }
  if (!has_same_voxels(info.shape, image.shape) ||
      (info.shape[kT] != 1 && info.shape[kT] != image.shape[kT])) {
    throw ValueError(fmt::format("write: the labels have the shape {} ({}), but {} has {} ({})",
                                 to_text(info.shape, info.axes), info.axes.letters(), name,
                                 to_text(image.shape, image.axes), image.axes.letters()));
  }
  if (info.geometry.calibrated() && !image.geometry.calibrated()) {
    warn(fmt::format("write: {} has no spacing, so its labels get none either", name));
  } else if (info.geometry.calibrated() && !has_same_grid(image, info)) {
    throw ValueError(
        fmt::format("write: the labels do not lie on the grid of {}; resample them", name));
  }
  // Viewers lay labels over their image by the bare numbers, whatever the units.
  info.geometry = image.geometry;
  info.labels = true;

  const OmeVersion version = image_.group.format == 2        ? OmeVersion::v0_4
                             : image_.own_system().is_null() ? OmeVersion::v0_5
                                                             : OmeVersion::v0_6;
  if (options.version.value_or(version) != version) {
    refuse("write", "version", name_of(options.version.value()),
           fmt::format("{}, as in {}", name_of(version), name));
  }
  options.version = version;
  const auto count = static_cast<int>(image_.level_paths().size());
  std::vector<Shape> shapes = shapes_like_image(info.shape);
  if (std::ssize(shapes) < options.levels.value_or(count)) shapes = level_shapes(info);
  options.levels = options.levels.value_or(std::min(count, static_cast<int>(shapes.size())));
  return shapes;
}

std::vector<Shape> LabelPlace::shapes_like_image(const Shape& finest) const {
  std::vector<Shape> shapes{finest};
  const std::vector<fs::path> paths = image_.level_paths();
  for (std::size_t k = 1; k < paths.size() && node_file(image_.group.folder / paths[k]); ++k) {
    Shape shape = open_level(store_, image_, k, {}).info.shape;
    for (const Axis axis : {kT, kC}) shape[axis] = finest[axis];
    if (!can_follow(shapes.back(), shape)) break;
    shapes.push_back(shape);
  }
  return shapes;
}

AxisOrder LabelPlace::in_order(AxisOrder axes) const {
  const auto spatial =
      std::ranges::find_if(axes, [](auto axis) { return kSpatialAxes.has(axis.value()); });
  std::ranges::stable_sort(spatial, axes.end(), {}, [&](std::optional<Axis> axis) {
    const auto found = std::ranges::find(finest_.axes, axis);
    return found == finest_.axes.end() ? -1 : found - finest_.axes.begin();
  });
  return axes;
}

void LabelPlace::link(Json& attributes, OmeVersion version) const {
  Json& ome = ome_attributes_in(attributes, version);
  ome["image-label"]["source"]["image"] = "../../";
  Json& multiscale = ome["multiscales"][0];
  multiscale["name"] = store_.entrance().filename().string();
  // Only Voxmill takes an image without a unit to be in millimetres.
  const Json& listed = member(image_.json(), "axes");
  if (!multiscale.contains("axes") || listed.empty() || listed.back().contains("unit")) return;
  for (Json& axis : multiscale["axes"]) {
    if (axis["type"] == "space" && finest_.info.geometry.unit == Unit::mm) axis.erase("unit");
  }
}

void LabelPlace::announce(const Documents& documents, OmeVersion version) const {
  // Others may be adding labels too, in a plate to other images.
  const os::FolderLock lock(store_.groups_around(labels_).back().folder);
  const fs::path& folder = store_.entrance();
  const Node old = node_file(labels_) ? read_node(labels_) : Node{labels_};
  parsing(old, [&] {
    Json listed = member(ome_attributes(old), "labels");
    const Json name = folder.filename().string();
    if (std::find(listed.begin(), listed.end(), name) == listed.end()) listed.push_back(name);
    Json attributes = old.attributes;
    if (attributes.contains("labels")) attributes["labels"] = listed;
    ome_attributes_in(attributes, version)["labels"] = listed;

    Documents changed;
    describe_group(image_.group.format, attributes, labels_, changed);
    for (const auto& [path, document] : changed) replace(path, document);
    for (const auto& [path, document] : documents) changed[folder / path] = document;
    for (const Node& group : store_.groups_around(folder)) consolidate(group, folder, changed);
  });
}

}  // namespace voxmill::io::zarr
