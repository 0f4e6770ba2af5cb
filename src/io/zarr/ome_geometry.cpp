// Geometry from OME's units and transformations.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/units.hpp"
#include "io/zarr/ome.hpp"

namespace voxmill::io::zarr {
namespace {

/// From an array's index to coordinates: a row for each of those, with a column for each dimension
/// and one for the translation.
using Map = std::vector<std::vector<double>>;

Map identity(std::size_t rank) {
  Map map(rank, std::vector<double>(rank + 1));
  for (std::size_t d = 0; d < rank; ++d) map[d][d] = 1;
  return map;
}

/// None for a transformation that is not affine, has its numbers elsewhere, or does not fit.
std::optional<Map> followed_by(const Map& map, const Json& step) {
  const std::string type = step.at("type");
  const Json& numbers = member(step, type);
  const std::size_t count = map.size();
  if (type == "identity") return map;
  if (type == "sequence") {
    std::optional<Map> result = map;
    for (const Json& part : step.at("transformations")) {
      if (result) result = followed_by(*result, part);
    }
    return result;
  }
  Map next = identity(count);
  if (numbers.empty() || numbers.size() > 2 * kAllAxes.size() + count) return std::nullopt;
  if (type == "affine" || type == "rotation") {
    next = numbers.get<Map>();
    for (std::vector<double>& row : next) {
      if (type == "rotation") row.push_back(0);
      if (row.size() != count + 1) return std::nullopt;
    }
  } else if (numbers.size() != count) {
    return std::nullopt;
  } else if (type == "scale" || type == "translation") {
    for (std::size_t d = 0; d < count; ++d) {
      const double number = numbers.at(d);
      // Some writers give a scale of 0 for a single slice.
      if (number != 0) next[d][type == "scale" ? d : count] = number;
    }
  } else if (type == "mapAxis") {
    for (std::size_t d = 0; d < count; ++d) {
      const std::size_t from = numbers.at(d);
      if (from >= count) return std::nullopt;
      next[d][d] = 0;
      next[d][from] = 1;
    }
  } else {
    return std::nullopt;
  }
  Map result(next.size(), std::vector<double>(map[0].size()));
  for (std::size_t row = 0; row < next.size(); ++row) {
    for (std::size_t k = 0; k < count; ++k) {
      for (std::size_t d = 0; d < map[k].size(); ++d) result[row][d] += next[row][k] * map[k][d];
    }
    result[row].back() += next[row].back();
  }
  return result;
}

Map transformed(const Node& group, Map map, const Json& owner) {
  for (const Json& step : member(owner, "coordinateTransformations")) {
    std::optional<Map> next = followed_by(map, step);
    if (!next || next->size() != map.size()) {
      bad_file(group.folder, fmt::format("has the transformation {}, but must list a scale or a "
                                         "translation for each axis",
                                         excerpt(step)));
    }
    map = std::move(*next);
  }
  return map;
}

/// Coordinates, and the map from a level to them.
struct Space {
  Map map;
  AxisOrder axes;
  /// OME's list of the axes.
  Json listed;
};

/// In 0.6 an image may lead to any number of further systems. They are heeded only if there is one,
/// and an affine leads there.
Space outermost(const Multiscale& image, const Space& own) {
  const Json& name = image.own_system();
  if (name.is_null())
    return {transformed(image.group, own.map, image.json()), own.axes, own.listed};
  std::vector<const Json*> onward;
  for (const Json& step : member(image.json(), "coordinateTransformations")) {
    const Json& input = member(step, "input");
    if (system_name(input) == name && member(input, "path").is_null() &&
        member(member(step, "output"), "path").is_null()) {
      onward.push_back(&step);
    }
  }
  if (onward.size() != 1) return own;
  const Json& listed = image.system_axes(system_name(member(*onward[0], "output")));
  const std::optional<Map> map = followed_by(own.map, *onward[0]);
  if (!map || map->size() != listed.size()) return own;
  return {*map, listed_axes(image.group, listed, Extents(listed.size(), 1)), listed};
}

/// Empty where the axis has none.
std::string unit_of(const Space& space, Axis axis) {
  const std::size_t d = std::ranges::find(space.axes, axis) - space.axes.begin();
  if (d >= space.listed.size()) return "";
  const Json& unit = member(space.listed.at(d), "unit");
  return unit.is_null() ? "" : unit.get<std::string>();
}

/// Its `unit` is none if no axis has one. One that is no known length, such as "pixel", also leaves
/// the affine at the identity.
Geometry geometry_of(const Multiscale& image, const Space& own) {
  const Space space = outermost(image, own);
  const auto unit = [&](Axis axis) {
    const std::string name = unit_of(space, axis);
    return name.empty() ? unit_of(own, axis) : name;
  };
  const auto row_of = [&](Axis axis) -> const std::vector<double>* {
    const auto found = std::ranges::find(space.axes, axis);
    return found == space.axes.end() ? nullptr : &space.map[found - space.axes.begin()];
  };
  Geometry geometry;
  bool is_length = true;
  for (const Axis axis : {kX, kY, kZ}) {
    const std::vector<double>* row = row_of(axis);
    if (row == nullptr) continue;
    // The spatial axes are brought to the first unit that one of them has.
    double ratio = 1;
    if (const Length known = length_in(1, unit(axis)); known.unit != Unit::none) {
      if (!geometry.calibrated()) geometry.unit = known.unit;
      ratio = known.value * unit_ratio(known.unit, geometry.unit);
    } else if (!unit(axis).empty()) {
      is_length = false;
    }
    auto& target = geometry.affine[column_of(axis)];
    for (std::size_t d = 0; d < own.axes.size(); ++d) {
      const Axis along = own.axes[d].value_or(kC);
      if (kSpatialAxes.has(along)) target[column_of(along)] = (*row)[d] * ratio;
    }
    target[3] = row->back() * ratio;
  }
  if (row_of(kZ) != nullptr && !set_of(own.axes).has(kZ)) {
    // A slice in space: z is across it.
    Affine& m = geometry.affine;
    const auto across = [&](int a, int b) { return m[a][0] * m[b][1] - m[b][0] * m[a][1]; };
    const double area = std::hypot(across(1, 2), across(2, 0), across(0, 1));
    for (int row = 0; row < 3; ++row) m[row][2] = across((row + 1) % 3, (row + 2) % 3) / area;
  }
  const std::size_t time = std::ranges::find(own.axes, kT) - own.axes.begin();
  if (time < own.axes.size() && row_of(kT) != nullptr)
    geometry.time_step = seconds_in((*row_of(kT))[time], unit(kT));
  if (is_length) return geometry;
  return Geometry{.time_step = geometry.time_step};
}

/// `affine` is that of the level that `finest` places, and the result that of `level`.
Affine at_level(Affine affine, const AxisOrder& axes, const Map& finest, const Map& level) {
  for (std::size_t d = 0; d < axes.size(); ++d) {
    const Axis axis = axes[d].value_or(kC);
    for (int row = 0; row < 3 && kSpatialAxes.has(axis); ++row) {
      double& step = affine[row][column_of(axis)];
      affine[row][3] += step * ((level[d].back() - finest[d].back()) / finest[d][d]);
      step *= level[d][d] / finest[d][d];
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

}  // namespace

Axes set_of(const AxisOrder& axes) {
  Axes set;
  for (const std::optional<Axis> axis : axes) {
    if (axis) set.set(*axis, true);
  }
  return set;
}

bool agree(const Affine& a, const Affine& b, const Shape& shape, Axes axes) {
  const std::vector<Axis> spatial = (axes & kSpatialAxes).list();
  double voxel = INFINITY;
  for (const Axis axis : spatial) voxel = std::min(voxel, Geometry{a, Unit::mm}.spacing(axis));
  return std::ranges::all_of(spatial, [&](Axis along) {
    const auto gap = [&](int k) {
      return std::abs(a[column_of(along)][k] - b[column_of(along)][k]);
    };
    double most = gap(3);
    for (const Axis axis : spatial)
      most += gap(column_of(axis)) * static_cast<double>(shape[axis] - 1);
    return most <= voxel / 1000;
  });
}

Geometry read_geometry(const Multiscale& image, std::size_t level, const AxisOrder& axes,
                       const Shape& shape) {
  if (axes.empty()) return {};
  const Geometry result = parsing(image.group, [&] {
    const auto space_of = [&](std::size_t number) {
      return Space{
          transformed(image.group, identity(axes.size()), image.json().at("datasets").at(number)),
          axes, image.system_axes(image.own_system())};
    };
    const Space finest_space = space_of(0);
    const Space level_space = space_of(level);
    const Geometry finest = geometry_of(image, finest_space);
    Geometry geometry = geometry_of(image, level_space);
    const Json& own = member(image.group.attributes, "voxmill");
    for (std::size_t k = 0; k < kFrames.size(); ++k) {
      if (member(own, "frame") == kFrames[k]) geometry.frame = static_cast<Frame>(k);
    }
    // A spacing without a unit is in millimetres, as everywhere; but OME demands a scale, so one of
    // 1 says nothing.
    if (!geometry.calibrated() && finest.affine != kIdentity) geometry.unit = Unit::mm;
    if (!geometry.calibrated()) {
      geometry.affine = kIdentity;
    } else if (const Json& exact = member(own, "affine"); !exact.is_null()) {
      const auto affine = exact.get<Affine>();
      // Before 0.6, a rotated image is stored upright.
      if (agree(affine, finest.affine, shape, set_of(axes)) ||
          agree(upright({affine, Unit::mm}, set_of(axes)), finest.affine, shape, set_of(axes))) {
        geometry.affine = at_level(affine, axes, finest_space.map, level_space.map);
      }
    }
    return geometry;
  });
  check(image.group, result);
  return result;
}

}  // namespace voxmill::io::zarr
