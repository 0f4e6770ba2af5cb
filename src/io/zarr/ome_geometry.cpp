// Geometry to and from OME's units and transformations.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/zarr/ome.hpp"

namespace voxmill::io::zarr {
namespace {

struct SpaceUnit {
  std::string_view name;
  Unit unit;
  double amount = 1;
};

// The first of each of our units is the one that is written.
constexpr auto kSpaceUnits = std::to_array<SpaceUnit>({{"nanometer", Unit::nm},
                                                       {"micrometer", Unit::um},
                                                       {"millimeter", Unit::mm},
                                                       {"centimeter", Unit::cm},
                                                       {"meter", Unit::m},
                                                       {"nm", Unit::nm},
                                                       {"um", Unit::um},
                                                       {"\u00b5m", Unit::um},
                                                       {"\u03bcm", Unit::um},
                                                       {"micron", Unit::um},
                                                       {"mm", Unit::mm},
                                                       {"cm", Unit::cm},
                                                       {"m", Unit::m},
                                                       {"femtometer", Unit::nm, 1e-6},
                                                       {"picometer", Unit::nm, 1e-3},
                                                       {"angstrom", Unit::nm, 0.1},
                                                       {"decimeter", Unit::cm, 10},
                                                       {"hectometer", Unit::m, 100},
                                                       {"kilometer", Unit::m, 1e3},
                                                       {"inch", Unit::mm, 25.4},
                                                       {"foot", Unit::mm, 304.8},
                                                       {"yard", Unit::mm, 914.4},
                                                       {"mile", Unit::m, 1609.344}});

constexpr auto kSeconds =
    std::to_array<std::pair<std::string_view, double>>({{"femtosecond", 1e-15},
                                                        {"picosecond", 1e-12},
                                                        {"nanosecond", 1e-9},
                                                        {"microsecond", 1e-6},
                                                        {"millisecond", 1e-3},
                                                        {"ms", 1e-3},
                                                        {"centisecond", 1e-2},
                                                        {"decisecond", 0.1},
                                                        {"second", 1},
                                                        {"s", 1},
                                                        {"minute", 60},
                                                        {"hour", 3600},
                                                        {"day", 86400}});

constexpr std::array<std::string_view, 5> kFrames{"scanner", "aligned", "talairach", "mni",
                                                  "other_template"};

/// From an index to the world, for each axis on its own.
struct Placement {
  std::array<double, kAxisCount> scale{1, 1, 1, 1, 1};
  std::array<double, kAxisCount> origin{};
};

/// As near as OME comes to the geometry.
Placement placement_of(const Geometry& geometry, const AxisOrder& axes) {
  Placement placement;
  for (const std::optional<Axis> axis : axes) {
    if (!axis) continue;
    placement.scale[*axis] = geometry.spacing(*axis);
    if (kSpatialAxes.has(*axis) && geometry.calibrated()) {
      placement.origin[*axis] = geometry.affine[column_of(*axis)][3];
    }
  }
  return placement;
}

Affine affine_of(const Placement& placement) {
  Affine affine = kIdentity;
  for (const Axis axis : {kZ, kY, kX}) {
    affine[column_of(axis)][column_of(axis)] = placement.scale[axis];
    affine[column_of(axis)][3] = placement.origin[axis];
  }
  return affine;
}

void transform(const Node& group, const Json& step, const AxisOrder& axes, Placement& placement) {
  const std::string type = step.at("type");
  if (type == "identity") return;
  const Json& numbers = member(step, type);
  if ((type != "scale" && type != "translation") || numbers.size() != axes.size()) {
    bad_file(group.folder, fmt::format("has the transformation {}, but must list a scale or a "
                                       "translation for each axis",
                                       excerpt(step)));
  }
  for (std::size_t d = 0; d < axes.size(); ++d) {
    const double number = numbers.at(d);
    if (!axes[d]) continue;
    if (type == "translation") {
      placement.origin[*axes[d]] += number;
    } else if (number != 0 || *axes[d] == kT) {  // Some writers give 0 for a single slice.
      placement.scale[*axes[d]] *= number;
      placement.origin[*axes[d]] *= number;
    }
  }
}

Placement read_placement(const Node& group, const Json& image, std::size_t level,
                         const AxisOrder& axes) {
  Placement placement;
  for (const Json* owner : {&image.at("datasets").at(level), &image}) {
    for (const Json& step : member(*owner, "coordinateTransformations")) {
      transform(group, step, axes, placement);
    }
  }
  return placement;
}

/// Empty where the axis has none.
std::string unit_name(const Json& image, const AxisOrder& axes, Axis axis) {
  const Json& listed = member(image, "axes");
  for (std::size_t d = 0; d < listed.size(); ++d) {
    const Json& unit = member(listed.at(d), "unit");
    // A dimension that is no axis of the image may still tell the unit of space.
    const bool is_meant =
        axes.at(d) ? axes[d] == axis : member(listed.at(d), "name") == kAxisLetters.substr(axis, 1);
    if (is_meant && !unit.is_null()) return unit;
  }
  return "";
}

/// Brings the spatial axes to the first unit that x, y or z has, and returns that. A unit that is
/// no known length, such as "pixel", leaves the image uncalibrated.
std::optional<Unit> unify_units(const Json& image, const AxisOrder& axes, Placement& placement) {
  std::optional<Unit> common;
  for (const Axis axis : {kX, kY, kZ}) {
    const std::string name = unit_name(image, axes, axis);
    if (name.empty()) continue;
    const auto* own = std::ranges::find(kSpaceUnits, name, &SpaceUnit::name);
    if (own == kSpaceUnits.end()) return Unit::none;
    if (!common) common = own->unit;
    const double ratio = own->amount * unit_ratio(own->unit, *common);
    placement.scale[axis] *= ratio;
    placement.origin[axis] *= ratio;
  }
  return common;
}

/// The affine of `level` after our own attribute, which has that of the finest level. None if
/// another program has since moved the image.
std::optional<Affine> own_affine(const Json& own, const AxisOrder& axes, const Placement& finest,
                                 const Placement& level) {
  if (own.is_null()) return std::nullopt;
  Affine affine = own.get<Affine>();
  const Placement implied = placement_of({affine, Unit::mm}, axes);
  for (const Axis axis : {kZ, kY, kX}) {
    const double scale = finest.scale[axis];
    if (std::abs(implied.scale[axis] - scale) > 1e-9 * scale ||
        std::abs(implied.origin[axis] - finest.origin[axis]) > 1e-6 * scale) {
      return std::nullopt;
    }
    for (int row = 0; row < 3; ++row) {
      double& step = affine[row][column_of(axis)];
      affine[row][3] += step * ((level.origin[axis] - finest.origin[axis]) / scale);
      step *= level.scale[axis] / scale;
    }
  }
  return affine;
}

void check(const Node& group, const Geometry& geometry) {
  const auto is_finite = [](const auto& row) {
    return std::ranges::all_of(row, [](double entry) { return std::isfinite(entry); });
  };
  const auto has_spacing = [&](Axis axis) { return std::isnormal(geometry.spacing(axis)); };
  if (!std::ranges::all_of(geometry.affine, is_finite) || geometry.affine[3] != kIdentity[3] ||
      !std::ranges::all_of(kAllAxes, has_spacing)) {
    bad_file(group.folder, "is damaged: its scale or position is out of range");
  }
}

Json axis_attributes(Axis axis, const Geometry& geometry) {
  Json entry{{"name", kAxisLetters.substr(axis, 1)},
             {"type", axis == kT ? "time" : (axis == kC ? "channel" : "space")}};
  if (axis == kT && geometry.time_step > 0) entry["unit"] = "second";
  if (kSpatialAxes.has(axis) && geometry.calibrated()) {
    entry["unit"] = std::ranges::find(kSpaceUnits, geometry.unit, &SpaceUnit::unit)->name;
  }
  return entry;
}

/// What OME's attributes would not bring back; null if there is nothing.
Json own_attributes(const ImageInfo& info) {
  const Geometry& geometry = info.geometry;
  AxisOrder axes = stored_axes(info.axes);
  Json own;
  for (std::optional<Axis>& axis : axes) {
    if (info.axes.has(*axis)) continue;
    own["added_axes"].push_back(kAxisLetters.substr(*axis, 1));
    axis.reset();
  }
  if (geometry.calibrated() && geometry.affine != affine_of(placement_of(geometry, axes))) {
    own["affine"] = geometry.affine;
  }
  if (geometry.frame != Frame::scanner) own["frame"] = kFrames[static_cast<int>(geometry.frame)];
  return own;
}

}  // namespace

Geometry read_geometry(const Node& group, std::size_t level, const AxisOrder& axes) {
  Geometry geometry;
  parsing(group, [&] {
    const Json& image = ome_attributes(group).at("multiscales").at(0);
    const Json& own = member(group.attributes, "voxmill");
    Placement finest = read_placement(group, image, 0, axes);
    Placement placement = read_placement(group, image, level, axes);
    for (const auto& [name, seconds] : kSeconds) {
      if (name != unit_name(image, axes, kT)) continue;
      geometry.time_step = std::max(placement.scale[kT] * seconds, 0.0);
    }
    for (std::size_t k = 0; k < kFrames.size(); ++k) {
      if (member(own, "frame") == kFrames[k]) geometry.frame = static_cast<Frame>(k);
    }
    const std::optional<Unit> unit = unify_units(image, axes, finest);
    unify_units(image, axes, placement);
    // A spacing without a unit is in millimetres, as everywhere; but OME demands a scale, so one of
    // 1 says nothing.
    geometry.unit = unit.value_or(affine_of(finest) == kIdentity ? Unit::none : Unit::mm);
    if (!geometry.calibrated()) return;
    geometry.affine =
        own_affine(member(own, "affine"), axes, finest, placement).value_or(affine_of(placement));
  });
  check(group, geometry);
  return geometry;
}

Json image_attributes(const ImageInfo& info, OmeVersion version, const std::string& level_path) {
  const AxisOrder axes = stored_axes(info.axes);
  const Placement placement = placement_of(info.geometry, axes);
  Json image;
  Json scale{{"type", "scale"}};
  Json translation{{"type", "translation"}};
  for (const std::optional<Axis> axis : axes) {
    image["axes"].push_back(axis_attributes(*axis, info.geometry));
    scale["scale"].push_back(placement.scale[*axis]);
    translation["translation"].push_back(placement.origin[*axis]);
  }
  const Json level{{"path", level_path},
                   {"coordinateTransformations", Json::array({scale, translation})}};
  image["datasets"].push_back(level);

  Json attributes;
  Json& ome = version == OmeVersion::v0_4 ? attributes : attributes["ome"];
  (version == OmeVersion::v0_4 ? image : ome)["version"] = name_of(version);
  ome["multiscales"].push_back(image);
  if (info.labels) ome["image-label"]["version"] = name_of(version);
  if (Json own = own_attributes(info); !own.is_null()) attributes["voxmill"] = std::move(own);
  return attributes;
}

}  // namespace voxmill::io::zarr
