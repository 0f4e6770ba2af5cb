#include "filters/windows.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>

namespace voxmill {

Scope::Scope(std::string_view step, const Image& image, std::optional<Axes> axes)
    : step_(step), info_(image.info()) {
  const Axes allowed = info_.axes & Axes{kT, kZ, kY, kX};
  if (axes && ((*axes & allowed) != *axes || axes->empty())) {
    refuse(step, "axes", fmt::format("\"{}\"", axes->letters()),
           fmt::format("some of \"{}\", as {} has axes \"{}\"", allowed.letters(), image_name(),
                       info_.axes.letters()));
  }
  axes_ = axes.value_or(info_.axes & kSpatialAxes).list();
  if (axes_.empty()) {
    throw ValueError(fmt::format("{}: {} has no spatial axes{}", step, image_name(),
                                 info_.axes.has(kT) ? "; set axes to t to work along time" : ""));
  }
}

std::string Scope::image_name() const {
  return info_.name.empty() ? "the image" : fmt::format("\"{}\"", info_.name);
}

std::string Scope::letters() const {
  std::string letters;
  for (const Axis axis : axes_) letters += kAxisLetters[axis];
  return letters;
}

void Scope::check_count(std::string_view name, std::size_t count) const {
  if (count == 1 || count == axes_.size()) return;
  throw ValueError(fmt::format("{}: {} has {} values, but must have one, or one for each of {}",
                               step_, name, count, letters()));
}

std::array<double, kAxisCount> Scope::voxels(std::string_view name, const Lengths& lengths,
                                             double limit) const {
  const Geometry& geometry = info_.geometry;
  const auto given = by_axis(name, lengths);
  std::array<double, kAxisCount> voxels{};
  for (const Axis axis : axes_) {
    const Length length = given[axis];
    voxels[axis] = length.value;
    if (length.unit != Unit::none) {
      if (axis == kT) refuse(step_, name, to_text(length), "a bare number of frames along t");
      if (!geometry.calibrated()) {
        throw ValueError(fmt::format(
            "{0}: {1} is {2}, but {3} has no spacing; give {1} in voxels or set its spacing", step_,
            name, to_text(length), image_name()));
      }
      voxels[axis] *= unit_ratio(length.unit, geometry.unit);
      voxels[axis] /= geometry.spacing(axis);
    }
    if (!(voxels[axis] <= limit)) {
      refuse(step_, name, to_text(length), fmt::format("at most {} voxels", limit));
    }
  }
  return voxels;
}

Index Scope::radii(const Lengths& radius) const {
  const auto lengths = voxels("radius", radius, kLongestRadius);
  Index radii{};
  // Files store spacings as float32, so 2.1mm at 0.7mm can come to a hair under three voxels.
  for (const Axis axis : axes_) radii[axis] = static_cast<std::int64_t>(lengths[axis] + 1e-3);
  return radii;
}

Index Scope::sizes(const Lengths& radius, const std::optional<PerAxis<int>>& size) const {
  Index sizes{};
  if (size) {
    std::ranges::copy(by_axis("size", *size), sizes.begin());
  } else {
    std::ranges::transform(radii(radius), sizes.begin(), [](auto half) { return 2 * half + 1; });
  }
  return sizes;
}

Reach Scope::placed(const Index& sizes, const PerAxis<int>& origin) const {
  const auto shifts = by_axis("origin", origin);
  Reach reach;
  for (const Axis axis : axes_) {
    const std::int64_t size = sizes[axis];
    reach.before[axis] = size / 2 + shifts[axis];
    reach.after[axis] = size - 1 - reach.before[axis];
    if (reach.before[axis] >= 0 && reach.after[axis] >= 0) continue;
    refuse(step_, "origin", fmt::format("{} along {}", shifts[axis], kAxisLetters[axis]),
           fmt::format("from {} to {} for a window of {}", -(size / 2), (size - 1) / 2, size));
  }
  return reach;
}

std::array<double, kAxisCount> Scope::steps(std::optional<Units> units, Units otherwise) const {
  std::array<double, kAxisCount> steps{1, 1, 1, 1, 1};
  if (units.value_or(otherwise) == Units::voxels) return steps;
  for (const Axis axis : axes_) {
    if (units && !(axis == kT ? info_.geometry.time_step > 0 : info_.geometry.calibrated())) {
      throw ValueError(fmt::format("{}: units is physical, but {} has no spacing along {}", step_,
                                   image_name(), kAxisLetters[axis]));
    }
    steps[axis] = info_.geometry.spacing(axis);
  }
  return steps;
}

void Scope::check_differentiable(Axis axis, double sigma) const {
  if (sigma >= 0.125) return;
  refuse(step_, "sigma", fmt::format("{:.3g} voxels along {}", sigma, kAxisLetters[axis]),
         "at least 0.125 voxels for a derivative along that axis");
}

std::uint64_t Scope::border_key(Border mode, double cval, expr::Order order) const {
  if (mode != Border::constant) return 0;
  require_held(step_, info_.type, cval);
  return expr::key_of(info_.type, cval, order);
}

void require_held(std::string_view step, PixelType type, double cval) {
  if (is_float(type)) return;
  const bool is_held = with_sample(type, [cval]<class T>(T /*zero*/) {
    using Limits = std::numeric_limits<T>;
    return cval == std::trunc(cval) && cval >= static_cast<double>(Limits::min()) &&
           cval <= static_cast<double>(Limits::max());
  });
  if (!is_held)
    refuse(step, "cval", fmt::to_string(cval), fmt::format("a value that {} holds", name_of(type)));
}

Units units_of(const Lengths& sigma) {
  const auto is_bare = [](const Length& length) { return length.unit == Unit::none; };
  return std::ranges::all_of(sigma.values, is_bare) ? Units::voxels : Units::physical;
}

Precision::Precision(PixelType input, std::optional<PixelType> dtype, bool differentiates)
    : result(dtype.value_or(input == PixelType::float64 ? input : PixelType::float32)) {
  // float32 drops the low bits of wide integers, which differences and integer results would show.
  const bool needs_low_bits =
      !is_float(input) && size_of(input) >= 4 && (differentiates || !is_float(result));
  const bool is_double =
      input == PixelType::float64 || result == PixelType::float64 || needs_low_bits;
  work = is_double ? PixelType::float64 : PixelType::float32;
}

Image on_keys(const Image& image, expr::Order order,
              const std::function<Image(const Image&)>& function) {
  // Filters share a pass only if they read the same image, so keys that exist already are used.
  const bool is_keys =
      order == expr::Order::ascending && image.dtype() == expr::key_type(image.dtype());
  const auto to_key = [order](const expr::Value& sample) { return expr::to_key(sample, order); };
  const Image keys = function(is_keys ? image : graph::map(image, to_key));
  return graph::map(image.info(), {keys},
                    expr::from_key(expr::input(0, keys.dtype()), image.dtype(), order));
}

}  // namespace voxmill
