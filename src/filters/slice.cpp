#include "voxmill/filters/slice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "filters/declare.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill {
namespace {

const Declaration kSelect(
    "select", "Geometry",
    "Takes one time point, slice, row, column or channel, and drops that axis.\n"
    "Positions count from 0, or if negative from the end.",
    &select, {input("image", "What to take a part of.")},
    {option("t", &SelectOptions::t, "The time point."),
     option("z", &SelectOptions::z, "The slice."), option("y", &SelectOptions::y, "The row."),
     option("x", &SelectOptions::x, "The column."),
     option("c", &SelectOptions::c, "The channel.")});

/// The samples that a subscript picks along one axis.
struct Run {
  std::int64_t start = 0;
  std::int64_t step = 1;
  std::int64_t count = 1;
};

Run resolve(const Range& range, std::int64_t length) {
  const bool forwards = range.step > 0;
  const std::int64_t lowest = forwards ? 0 : -1;
  const std::int64_t highest = length + lowest;
  const auto clip = [&](std::int64_t position) {
    return std::clamp(position < 0 ? position + length : position, lowest, highest);
  };
  const std::int64_t start = clip(range.start.value_or(forwards ? 0 : length));
  const std::int64_t stop = range.stop ? clip(*range.stop) : (forwards ? highest : lowest);
  if (forwards ? start >= stop : start <= stop) return {.count = 0};
  return {start, range.step, (stop - start - (forwards ? 1 : -1)) / range.step + 1};
}

Run resolve(std::string_view step, Axis axis, const Subscript& subscript, std::int64_t length) {
  const std::string_view letter = kAxisLetters.substr(axis, 1);
  if (const auto* range = std::get_if<Range>(&subscript)) {
    if (range->step == 0) refuse(step, fmt::format("the step along {}", letter), "0", "non-zero");
    return resolve(*range, length);
  }
  const std::int64_t position = std::get<std::int64_t>(subscript);
  if (position < -length || position >= length) {
    refuse(step, letter, std::to_string(position),
           fmt::format("from {} to {}", -length, length - 1));
  }
  return {.start = position < 0 ? position + length : position};
}

void follow(Geometry& geometry, Axis axis, const Run& run) {
  const auto step = static_cast<double>(run.step);
  if (axis == kT) geometry.time_step *= std::abs(step);
  if (!kSpatialAxes.has(axis) || !geometry.calibrated()) return;
  for (auto& row : geometry.affine) {
    row[3] += row[column_of(axis)] * static_cast<double>(run.start);
    row[column_of(axis)] *= step;
  }
}

Image part(std::string_view step, const Image& image,
           const std::array<Subscript, kAxisCount>& subscripts) {
  ImageInfo info = image.info();
  graph::View view;
  for (const Axis axis : image.axes().list()) {
    const Run run = resolve(step, axis, subscripts[axis], info.shape[axis]);
    view.start[axis] = run.start;
    // A step that is never taken may be large enough to overflow a stride.
    view.step[axis] = run.count > 1 ? run.step : 1;
    info.shape[axis] = run.count;
    info.axes.set(axis, std::holds_alternative<Range>(subscripts[axis]));
    follow(info.geometry, axis, run);
  }
  return graph::viewed(std::move(info), image, view);
}

}  // namespace

Image slice(const Image& image, const std::vector<Subscript>& subscripts) {
  const std::vector<Axis> axes = image.axes().list();
  if (subscripts.size() > axes.size()) {
    throw ValueError(fmt::format("slice: there are {} subscripts, but the image's axes are \"{}\"",
                                 subscripts.size(), image.axes().letters()));
  }
  std::array<Subscript, kAxisCount> by_axis;
  for (std::size_t i = 0; i < subscripts.size(); ++i) by_axis[axes[i]] = subscripts[i];
  return part("slice", image, by_axis);
}

Image select(const Image& image, const SelectOptions& options) {
  const std::array positions{options.t, options.z, options.y, options.x, options.c};
  std::array<Subscript, kAxisCount> by_axis;
  for (const Axis axis : kAllAxes) {
    const std::optional<int>& position = positions[axis];
    if (!position) continue;
    if (!image.axes().has(axis)) {
      throw ValueError(fmt::format("select: {} is {}, but the image's axes are \"{}\"",
                                   kAxisLetters[axis], *position, image.axes().letters()));
    }
    by_axis[axis] = std::int64_t{*position};
  }
  return part(kSelect.name(), image, by_axis);
}

}  // namespace voxmill
