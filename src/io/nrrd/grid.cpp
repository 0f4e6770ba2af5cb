#include "io/nrrd/grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/format.hpp"
#include "io/text/dimensions.hpp"
#include "io/units.hpp"

namespace voxmill::io::nrrd {
namespace {

using text::Vector;

enum class Role : std::uint8_t {
  space,
  /// Space if there is room for it, and else time and then channels.
  domain,
  time,
  /// The parts of one value, such as a vector.
  components,
  /// Channels if there are no components, and else time.
  list,
  absent
};

bool is_nonzero(double number) { return number != 0; }

bool any_direction(const std::vector<Dimension>& dimensions) {
  return std::ranges::any_of(dimensions, [](const auto& one) { return !one.direction.empty(); });
}

Role role_of(const Text& header, const std::vector<Dimension>& dimensions, int number) {
  const Dimension& own = dimensions[number];
  if (const Point& way = own.direction; !way.empty()) {
    const auto time = way.begin() + std::min<std::size_t>(way.size(), 3);
    if (std::none_of(time, way.end(), is_nonzero)) return Role::space;
    if (std::any_of(way.begin(), time, is_nonzero)) {
      header.fields.refuse("space directions", "steps in either space or time");
    }
    return *time != 0 ? Role::time : Role::list;
  }
  if (own.kind == "time") return Role::time;
  if (own.kind == "list" && !header.value_of(index_values_key(number)).empty()) return Role::time;
  if (own.kind == "list" && text::folded(own.label) == "time") return Role::time;

  const auto placed = std::ranges::count_if(dimensions, [](const Dimension& other) {
    return !other.direction.empty() || !std::isnan(other.step);
  });
  const bool is_placed = !std::isnan(own.step);
  const bool has_directions = any_direction(dimensions);
  if (own.kind == "domain" || own.kind == "space") {
    if (!has_directions || placed < 3) return Role::domain;
    return is_placed ? Role::time : Role::list;
  }
  // Of a dimension without a kind, it tells something that the others have a place and it has none.
  if (own.kind.empty() && !has_directions && (is_placed || placed < 3)) return Role::domain;
  if (own.length == 1) return Role::absent;
  return own.kind.empty() || own.kind == "list" ? Role::list : Role::components;
}

bool is_pixel(std::string_view unit) {
  const std::string name = text::folded(unit);
  return name == "px" || name.starts_with("pixel") || name.starts_with("voxel");
}

/// Turns lengths in the units of a file into the first of them.
class Units {
 public:
  Units(const text::Fields& fields, bool has_unit) : fields_(fields), has_unit_(has_unit) {}

  double factor(std::string_view field, const std::string& name) {
    const Length length = length_in(1, name);
    if (length.unit != Unit::none) {
      if (unit_ == Unit::none) unit_ = length.unit;
      return length.value * unit_ratio(length.unit, unit_);
    }
    if (name.empty() || has_unit_) return 1;
    if (!is_pixel(name)) fields_.refuse(field, "lengths such as \"mm\", unless unit is given");
    counts_pixels_ = true;
    return 1;
  }

  Unit unit() const { return unit_ != Unit::none ? unit_ : counts_pixels_ ? Unit::none : Unit::mm; }

 private:
  const text::Fields& fields_;
  bool has_unit_;
  Unit unit_ = Unit::none;
  bool counts_pixels_ = false;
};

/// The step between a sequence's times, if it is even.
double sequence_step(std::string_view values) {
  std::vector<double> times;
  for (const std::string_view word : text::split(values)) {
    times.push_back(text::parse<double>(word).value_or(NAN));
  }
  if (times.size() < 2) return NAN;
  const double step = (times.back() - times.front()) / static_cast<double>(times.size() - 1);
  for (std::size_t i = 1; i < times.size(); ++i) {
    if (!(std::abs(times[i] - times[i - 1] - step) <= 1e-3 * step)) return NAN;
  }
  return step;
}

double time_step_of(const Text& header, const Dimension& time, int number,
                    const std::string& space_unit) {
  const bool has_direction = time.direction.size() > 3;
  const std::string& unit = has_direction ? space_unit : time.unit;
  double step = std::abs(has_direction ? time.direction[3] : time.step);
  if (std::isnan(step) && !unit.empty()) {
    step = sequence_step(header.value_of(index_values_key(number)));
  }
  // A 1 without a unit is what writers put when they know none.
  return seconds_in(step, unit.empty() && step != 1 ? "s" : unit);
}

}  // namespace

std::string index_values_key(int number) { return fmt::format("axis {} index values", number); }

Arrangement arrange(const Text& header, const std::vector<Dimension>& dimensions) {
  const int count = static_cast<int>(dimensions.size());
  std::vector<Role> roles(count);
  for (int i = 0; i < count; ++i) roles[i] = role_of(header, dimensions, i);
  auto room = 3 - std::ranges::count(roles, Role::space);
  for (Role& role : roles) {
    if (role == Role::domain && room-- > 0) role = Role::space;
  }

  Arrangement axes;
  const auto place = [&](Role role, std::initializer_list<Axis> choices) {
    for (int i = 0; i < count; ++i) {
      if (roles[i] != role) continue;
      const auto* free = std::ranges::find_if(choices, [&](Axis axis) { return !axes.has(axis); });
      if (free != choices.end()) {
        axes.numbers[*free] = i;
      } else if (dimensions[i].length > 1) {
        bad_file(
            header.fields.path(),
            fmt::format("has no axis for dimension {}: an image has only x, y, z, t and c", i));
      }
    }
  };
  place(Role::space, {kX, kY, kZ});
  place(Role::time, {kT, kC});
  place(Role::components, {kC, kT});
  place(Role::domain, {kT, kC});
  place(Role::list, {kC, kT});

  std::vector<Axis> fastest_first;
  for (int i = 0; i < count; ++i) {
    const auto* axis = std::ranges::find(axes.numbers, i);
    if (axis == axes.numbers.end() || dimensions[i].length == 1) continue;
    fastest_first.push_back(static_cast<Axis>(axis - axes.numbers.begin()));
  }
  axes.order = text::order_of(fastest_first);
  return axes;
}

Geometry read_geometry(const Text& header, const Space& space,
                       const std::vector<Dimension>& dimensions, const Arrangement& axes,
                       bool has_unit) {
  const text::Fields& fields = header.fields;
  const std::vector<std::string> units = read_words(fields, "space units", 4);
  Geometry geometry;
  if (const int time = axes.numbers[kT]; time >= 0) {
    geometry.time_step = time_step_of(header, dimensions[time], time, units[3]);
  }

  Units lengths(fields, has_unit);
  Vector scales{};
  for (int row = 0; row < 3; ++row) {
    scales[row] = space.signs[row] * lengths.factor("space units", units[row]);
  }
  const auto in_lps = [&](const Point& point) {
    Vector vector{};
    for (std::size_t row = 0; row < std::min<std::size_t>(point.size(), 3); ++row) {
      vector[row] = point[row] * scales[row];
    }
    return vector;
  };
  const Point corner = read_points(fields, "space origin", 1, space.rank).front();
  Vector origin = in_lps(corner);
  std::array<Vector, 3> steps{};
  bool is_placed = !corner.empty();
  for (int column = 0; column < 3 && axes.has(text::kColumnAxes[column]); ++column) {
    const Dimension& own = dimensions[axes.numbers[text::kColumnAxes[column]]];
    if (!own.direction.empty()) {
      steps[column] = in_lps(own.direction);
    } else if (!std::isnan(own.step)) {
      const double scale = own.unit.empty()
                               ? scales[column]
                               : space.signs[column] * lengths.factor("units", own.unit);
      steps[column][column] = own.step * scale;
      if (corner.empty() && !std::isnan(own.first)) origin[column] = own.first * scale;
    } else {
      if (!any_direction(dimensions)) steps[column][column] = scales[column];
      continue;
    }
    is_placed = true;
    if (steps[column] == Vector{} && own.length > 1) {
      fields.refuse(fields.first_of({"space directions", "spacings", "axis maxs"}),
                    "such that each axis has a step");
    }
  }
  if (!is_placed || lengths.unit() == Unit::none) return geometry;
  geometry.affine = text::complete_affine(steps, origin, space.rank, fields.path());
  geometry.unit = lengths.unit();
  return geometry;
}

}  // namespace voxmill::io::nrrd
