// From a step's `footprint` to the offsets of its window.
#include <fmt/format.h>

#include <algorithm>

#include "filters/array_argument.hpp"
#include "filters/ball.hpp"

namespace voxmill {
namespace {

constexpr std::array<std::string_view, 2> kNames{"box", "ball"};

// `places` in the smallest box that holds them and the voxel's own. They lie in raster order over
// `reach`, and one at least is set.
Offsets trimmed(const Reach& reach, const std::vector<std::uint8_t>& places) {
  const Offsets given{reach, places};
  Offsets tight;
  given.for_each([&](const Index& offset) {
    for (const Axis axis : kAllAxes) {
      tight.before[axis] = std::max(tight.before[axis], -offset[axis]);
      tight.after[axis] = std::max(tight.after[axis], offset[axis]);
    }
  });
  tight.mask.resize(sample_count(tight.shape()));
  given.for_each([&](const Index& offset) { tight.mask[tight.place_of(offset)] = 1; });
  if (std::ranges::count(tight.mask, 0) == 0) tight.mask.clear();
  return tight;
}

bool is_too_large(const Reach& reach) {
  double places = 1;
  for (const Axis axis : kAllAxes) places *= static_cast<double>(reach.size(axis));
  return places > kLargestFootprint;
}

}  // namespace

void Converter<Footprint>::describe(Parameter& parameter) {
  parameter.takes = "box, ball or an array, as in 0,1,0/1,1,1/0,1,0";
  parameter.python_type = R"(Literal["box", "ball"] | ArrayLike)";
}

Footprint Converter<Footprint>::from_argument(const Argument& given) {
  if (const auto* text = std::get_if<std::string>(&given.value)) {
    if (*text == kNames[Footprint::box]) return Footprint::box;
    if (*text == kNames[Footprint::ball]) return Footprint::ball;
  }
  NumberArray array = array_of(given);
  std::vector<std::uint8_t> mask(array.values.size());
  std::ranges::transform(array.values, mask.begin(), [](double value) { return value != 0; });
  return {std::move(array.shape), std::move(mask)};
}

Argument Converter<Footprint>::to_argument(const Footprint& value) {
  if (value.kind != Footprint::array) return {std::string(kNames[value.kind])};
  return nested({value.shape, {value.mask.begin(), value.mask.end()}});
}

std::int64_t Offsets::count() const {
  return is_box() ? sample_count(shape()) : std::ssize(mask) - std::ranges::count(mask, 0);
}

std::int64_t Offsets::place_of(const Index& offset) const {
  std::int64_t place = 0;
  for (const Axis axis : kAllAxes) place = place * size(axis) + before[axis] + offset[axis];
  return place;
}

void Offsets::for_each(const std::function<void(const Index&)>& visit) const {
  std::size_t place = 0;
  for (Index at{-before[kT]}; at[kT] <= after[kT]; ++at[kT]) {
    for (at[kZ] = -before[kZ]; at[kZ] <= after[kZ]; ++at[kZ]) {
      for (at[kY] = -before[kY]; at[kY] <= after[kY]; ++at[kY]) {
        for (at[kX] = -before[kX]; at[kX] <= after[kX]; ++at[kX]) {
          if (is_box() || mask[place++] != 0) visit(at);
        }
      }
    }
  }
}

Offsets Scope::offsets(const Lengths& radius, const Footprint& footprint,
                       const std::optional<PerAxis<int>>& size, const PerAxis<int>& origin) const {
  if (footprint.kind == Footprint::box) return {placed(sizes(radius, size), origin), {}};
  if (size) {
    refuse(step_, "size", to_text(Converter<PerAxis<int>>::to_argument(*size)),
           "left out unless footprint is box");
  }
  return footprint.kind == Footprint::ball ? ball_offsets(radius, origin)
                                           : array_offsets(footprint, origin);
}

Offsets Scope::ball_offsets(const Lengths& radius, const PerAxis<int>& origin) const {
  const Ball ball(*this, radius);
  Offsets centred;
  for (const Axis axis : axes_) centred.before[axis] = centred.after[axis] = ball.reach(axis);
  if (is_too_large(centred)) {
    refuse(step_, "radius", to_text(Converter<Lengths>::to_argument(radius)),
           fmt::format("small enough for a ball in a box of {} voxels", kLargestFootprint));
  }
  std::vector<std::uint8_t> places;
  std::int64_t half_width = 0;
  centred.for_each([&](const Index& offset) {
    if (offset[kX] == -centred.before[kX]) half_width = ball.reach(kX, offset);
    places.push_back(std::abs(offset[kX]) <= half_width);
  });
  return trimmed(placed(centred.shape(), origin), places);
}

Offsets Scope::array_offsets(const Footprint& footprint, const PerAxis<int>& origin) const {
  const ArrayArgument array{*this, "footprint", footprint.shape};
  const Shape shape = array.shape(footprint.mask.size());
  if (std::ranges::all_of(footprint.mask, [](std::uint8_t place) { return place == 0; }))
    array.reject("one that holds a value other than zero");
  return trimmed(placed(shape, origin), footprint.mask);
}

}  // namespace voxmill
