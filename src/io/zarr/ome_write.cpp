// The attributes of an image that is written.
#include <algorithm>
#include <cmath>

#include "graph/header.hpp"
#include "io/units.hpp"
#include "io/zarr/ome.hpp"

namespace voxmill::io::zarr {
namespace {

/// The names of the coordinate systems of 0.6: the levels' own, and the image's place in the world.
constexpr std::string_view kOwnSystem = "physical";
constexpr std::string_view kWorldSystem = "world";

bool is_flipped(const Geometry& geometry, Axis axis) {
  return kSpatialAxes.has(axis) && geometry.affine[column_of(axis)][column_of(axis)] < 0;
}

double signed_spacing(const Geometry& geometry, Axis axis) {
  return is_flipped(geometry, axis) ? -geometry.spacing(axis) : geometry.spacing(axis);
}

double origin(const Geometry& geometry, Axis axis) {
  return kSpatialAxes.has(axis) ? geometry.affine[column_of(axis)][3] : 0;
}

Json axes_attributes(const AxisOrder& axes, const Geometry& geometry) {
  Json list;
  for (const std::optional<Axis> axis : axes) {
    Json entry{{"name", kAxisLetters.substr(axis.value(), 1)},
               {"type", axis == kT ? "time" : (axis == kC ? "channel" : "space")}};
    if (axis == kT && geometry.time_step > 0) entry["unit"] = "second";
    if (kSpatialAxes.has(*axis) && geometry.calibrated()) entry["unit"] = long_name(geometry.unit);
    list.push_back(entry);
  }
  return list;
}

Json transformation(const std::string& type, const AxisOrder& axes, const auto& entry_of) {
  Json step{{"type", type}};
  for (const std::optional<Axis> axis : axes) step[type].push_back(entry_of(axis.value()));
  return step;
}

/// From the levels' own system, whose axes are the array's, to the world.
Json direction_and_origin(const Geometry& geometry, const AxisOrder& axes) {
  Json step = transformation("affine", axes, [&](Axis row) {
    std::vector<double> entries;
    for (const std::optional<Axis> axis : axes) {
      const bool is_spatial = kSpatialAxes.has(row) && kSpatialAxes.has(axis.value());
      entries.push_back(is_spatial ? geometry.affine[column_of(row)][column_of(*axis)] /
                                         geometry.spacing(*axis)
                                   : static_cast<double>(row == axis));
    }
    entries.push_back(origin(geometry, row));
    return entries;
  });
  step["input"]["name"] = kOwnSystem;
  step["output"]["name"] = kWorldSystem;
  return step;
}

Json multiscale(const Pyramid& pyramid, const AxisOrder& axes, OmeVersion version) {
  const ImageInfo& info = pyramid.levels[0];
  const Geometry geometry =
      info.geometry.calibrated() ? info.geometry : Geometry{.time_step = info.geometry.time_step};
  const bool has_systems = version == OmeVersion::v0_6;
  // Readers check that scales grow from level to level, so a pyramid is flipped as a whole.
  const bool flips_all = pyramid.levels.size() > 1 && std::ranges::any_of(axes, [&](auto axis) {
                           return is_flipped(geometry, axis.value());
                         });
  const bool has_world = has_systems && (flips_all || is_turned(info));
  const auto sign = [&](Axis axis) { return is_flipped(geometry, axis) ? -1.0 : 1.0; };
  const auto spacing = [&](Axis axis) {
    return flips_all || has_world ? geometry.spacing(axis) : signed_spacing(geometry, axis);
  };
  const auto start = [&](Axis axis) {
    return has_world ? 0 : origin(geometry, axis) * (flips_all ? sign(axis) : 1);
  };

  Json image;
  for (std::size_t k = 0; k < pyramid.levels.size(); ++k) {
    const std::string path = std::to_string(k);
    Json steps = Json::array({transformation("scale", axes,
                                             [&](Axis axis) {
                                               return spacing(axis) *
                                                      static_cast<double>(pyramid.step(k)[axis]);
                                             }),
                              transformation("translation", axes, [&](Axis axis) {
                                return start(axis) + spacing(axis) * pyramid.start(k, axis);
                              })});
    if (has_systems) {
      steps = Json::array({Json{{"type", "sequence"},
                                {"transformations", steps},
                                {"input", {{"path", path}}},
                                {"output", {{"name", kOwnSystem}}}}});
    }
    image["datasets"].push_back({{"path", path}, {"coordinateTransformations", steps}});
  }
  if (pyramid.levels.size() > 1) image["type"] = pyramid.blends ? "mean" : "nearest";

  const Json listed = axes_attributes(axes, geometry);
  if (has_systems) {
    image["coordinateSystems"].push_back({{"name", kOwnSystem}, {"axes", listed}});
  } else {
    image["axes"] = listed;
  }
  if (has_world) {
    image["coordinateSystems"].push_back({{"name", kWorldSystem}, {"axes", listed}});
    image["coordinateTransformations"].push_back(direction_and_origin(geometry, axes));
  } else if (flips_all) {
    image["coordinateTransformations"].push_back(transformation("scale", axes, sign));
  }
  return image;
}

/// What OME's attributes would not bring back; null if there is nothing.
Json own_attributes(const ImageInfo& info, const AxisOrder& axes) {
  const Geometry& geometry = info.geometry;
  Json own;
  for (const std::optional<Axis> axis : axes) {
    if (!info.axes.has(axis.value())) own["added_axes"].push_back(kAxisLetters.substr(*axis, 1));
  }
  if (geometry.calibrated() && (geometry.affine != upright(geometry, set_of(axes)))) {
    own["affine"] = geometry.affine;
  }
  if (geometry.frame != Frame::scanner) own["frame"] = kFrames[static_cast<int>(geometry.frame)];
  return own;
}

/// Says again how the store that the image was read from wants it shown, as far as that still fits.
void add_looks(const ImageInfo& info, Json& ome) {
  if (!info.header || info.header->format != kFormatName) return;
  const Json looks = Json::parse(info.header->text, nullptr, false);
  if (info.labels) {
    if (const Json& colors = member(looks, "colors");
        colors.is_array() && !info.header->is_renumbered) {
      ome["image-label"]["colors"] = colors;
    }
    return;
  }
  const auto is_kept = [&](Axis axis) {
    const Track& track = info.header->tracks[axis];
    return track.number == axis && track.start == 0 && track.step == 1 &&
           track.length == info.shape[axis] && track.length == info.header->shape[axis];
  };
  Json omero = member(looks, "omero");
  const auto channels = static_cast<std::int64_t>(member(omero, "channels").size());
  if (info.type == PixelType::boolean || channels != info.shape[kC] || !is_kept(kC)) return;
  if (member(omero, "rdefs").is_object()) {
    if (!is_kept(kZ)) omero["rdefs"].erase("defaultZ");
    if (!is_kept(kT)) omero["rdefs"].erase("defaultT");
  }
  omero.erase("version");
  ome["omero"] = std::move(omero);
}

}  // namespace

Affine upright(const Geometry& geometry, Axes axes) {
  Affine affine = kIdentity;
  for (const Axis axis : (axes & kSpatialAxes).list()) {
    affine[column_of(axis)][column_of(axis)] = signed_spacing(geometry, axis);
    affine[column_of(axis)][3] = origin(geometry, axis);
  }
  return affine;
}

bool is_turned(const ImageInfo& info) {
  const Geometry& geometry = info.geometry;
  return geometry.calibrated() &&
         !agree(geometry.affine, upright(geometry, kSpatialAxes), info.shape, kSpatialAxes);
}

AxisOrder stored_axes(const ImageInfo& info) {
  const auto& heights = info.geometry.affine[column_of(kZ)];
  const bool leaves_plane = is_turned(info) && (heights[0] != 0 || heights[1] != 0);
  AxisOrder order;
  for (const Axis axis : {kT, kC, kZ, kY, kX}) {
    if (info.axes.has(axis) || axis == kY || axis == kX || (axis == kZ && leaves_plane)) {
      order.emplace_back(axis);
    }
  }
  return order;
}

Json& ome_attributes_in(Json& attributes, OmeVersion version) {
  if (version == OmeVersion::v0_4) return attributes;
  attributes["ome"]["version"] = name_of(version);
  return attributes["ome"];
}

Json image_attributes(const Pyramid& pyramid, const AxisOrder& axes, OmeVersion version) {
  const ImageInfo& info = pyramid.levels[0];
  Json image = multiscale(pyramid, axes, version);
  if (version == OmeVersion::v0_4) image["version"] = name_of(version);
  Json attributes;
  Json& ome = ome_attributes_in(attributes, version);
  ome["multiscales"].push_back(image);
  if (info.labels) ome["image-label"]["version"] = name_of(version);
  add_looks(info, ome);
  if (Json own = own_attributes(info, axes); !own.is_null()) attributes["voxmill"] = std::move(own);
  return attributes;
}

}  // namespace voxmill::io::zarr
