#include "filters/measure/catalogue.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "filters/declare.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill::measuring {
namespace {

using enum Quantity;

std::string along(std::string_view name, Axis axis) {
  return std::string(name).append({'_', kAxisLetters[axis]});
}

/// Whether the image lies in the world's plane z = 0.
bool is_flat(const ImageInfo& grid) {
  const auto& heights = grid.geometry.affine[2];
  return !grid.axes.has(kZ) && heights[0] == 0 && heights[1] == 0 && heights[3] == 0;
}

void add_shapes(std::vector<Heading>& all, const Subject& subject) {
  const std::vector<Axis> over = subject.over.list();
  const auto add_world = [&](std::string_view name, Quantity quantity, std::int64_t number) {
    for (const Axis axis : {kX, kY, kZ}) {
      all.push_back({along(name, axis), quantity, PixelType::float64, axis, number,
                     axis != kZ || !is_flat(subject.grid)});
    }
  };
  all.push_back({"count", count, PixelType::int64});
  all.push_back({"volume", volume});
  for (const Axis axis : over)
    all.push_back({along("centroid", axis), centroid, PixelType::float64, axis});
  for (const Axis axis : over)
    all.push_back({along("bbox_start", axis), start, PixelType::int64, axis});
  for (const Axis axis : over)
    all.push_back({along("bbox_stop", axis), stop, PixelType::int64, axis});
  add_world("world", world, 0);

  const std::int64_t rank = std::ssize(subject.space);
  const auto name = [&](std::int64_t k) -> std::string {
    return k == 0 ? "axis_major" : k + 1 < rank ? "axis_middle" : "axis_minor";
  };
  for (std::int64_t k = 0; k < rank; ++k)
    all.push_back({.name = name(k) + "_length", .quantity = length, .number = k});
  for (std::int64_t k = 0; k < rank; ++k) add_world(name(k), direction, k);
  if (rank > 1) all.push_back({rank == 3 ? "surface_area" : "perimeter", surface});
}

void add_values(std::vector<Heading>& all, const Subject& subject, PixelType type) {
  const PixelType sum_type = is_float(type)
                                 ? PixelType::float64
                                 : integer_type(8, is_signed(type) || type == PixelType::boolean);
  const bool has_channels = subject.grid.axes.has(kC) && !subject.frames.has(kC);
  for (const Heading& plain : {Heading{"mean", mean},
                               {"std", Quantity::std},
                               {.name = "variance", .quantity = variance, .is_usual = false},
                               {"min", min, type},
                               {"max", max, type},
                               {"sum", sum, sum_type}}) {
    for (std::int64_t c = 0; c < (has_channels ? subject.grid.shape[kC] : 1); ++c) {
      all.push_back(plain);
      all.back().number = c;
      if (has_channels) all.back().name += "_c" + std::to_string(c);
    }
  }
}

/// Whether `name` is the column's, or its first words. A flat image's z comes only by its own name.
bool asks_for(std::string_view name, const Heading& heading) {
  return heading.name == name ||
         (heading.name.starts_with(name) && heading.name[name.size()] == '_' &&
          (heading.is_usual || heading.quantity == variance));
}

[[noreturn]] void refuse_name(std::string_view step, const Subject& subject,
                              const std::string& name, const std::vector<Heading>& all) {
  std::vector<Heading> values;
  if (!subject.value_type) add_values(values, subject, PixelType::float32);
  if (std::ranges::any_of(values, [&](const Heading& one) { return asks_for(name, one); })) {
    throw ValueError(fmt::format("{}: columns has \"{}\", but no intensity is given", step, name));
  }
  std::vector<std::string_view> words;
  for (const Heading& heading : all) {
    const std::string_view whole = heading.name;
    const auto word = heading.quantity == surface ? whole : whole.substr(0, whole.find('_'));
    if (std::ranges::count(words, word) == 0) words.push_back(word);
  }
  throw ValueError(fmt::format(
      "{}: columns has {}, but each must be one of {}, or one of their columns, such as {}", step,
      to_text(Argument{name}), fmt::join(words, ", "), all.back().name));
}

}  // namespace

Subject::Subject(std::string_view step, const Image& labels, const MeasureOptions& options)
    : grid(options.intensity ? graph::common_grid(step, std::array{labels, *options.intensity})
                             : labels.info()),
      over(options.axes.value_or(grid.axes & kSpatialAxes)),
      space((over & kSpatialAxes).list()),
      label_type(labels.dtype() == PixelType::boolean ? PixelType::uint8 : labels.dtype()) {
  const Axes most = grid.axes & Axes{kT, kZ, kY, kX};
  const Axes least = grid.axes & Axes{kY, kX};
  if ((over & most) != over || (over & least) != least) {
    refuse(step, "axes", fmt::format("\"{}\"", over.letters()),
           fmt::format("among \"{}\" and include \"{}\"", most.letters(), least.letters()));
  }
  for (const Axis axis : {kT, kZ}) frames.set(axis, grid.axes.has(axis) && !over.has(axis));
  frames.set(kC, labels.axes().has(kC));
  if (options.intensity) value_type = options.intensity->dtype();
}

std::vector<Heading> choose_columns(std::string_view step, const Subject& subject,
                                    const std::vector<std::string>& names) {
  std::vector<Heading> all{{"label", label, subject.label_type}};
  all.reserve(64);
  for (const Axis axis : subject.frames.list())
    all.push_back({{kAxisLetters[axis]}, frame, PixelType::int64, axis});
  std::vector<Heading> chosen = all;
  std::vector<bool> is_chosen(all.size(), true);
  add_shapes(all, subject);
  if (subject.value_type) add_values(all, subject, *subject.value_type);
  is_chosen.resize(all.size());

  const auto choose = [&](const auto& is_asked) {
    bool is_known = false;
    for (std::size_t k = 0; k < all.size(); ++k) {
      if (!is_asked(all[k])) continue;
      if (!is_chosen[k]) chosen.push_back(all[k]);
      is_chosen[k] = is_known = true;
    }
    return is_known;
  };
  if (names.empty()) choose([](const Heading& heading) { return heading.is_usual; });
  for (const std::string& name : names) {
    if (!choose([&](const Heading& heading) { return asks_for(name, heading); }))
      refuse_name(step, subject, name, all);
  }
  return chosen;
}

}  // namespace voxmill::measuring
