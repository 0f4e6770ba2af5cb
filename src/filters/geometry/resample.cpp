#include <fmt/format.h>

#include <cmath>

#include "filters/geometry/gather.hpp"
#include "filters/geometry/index_map.hpp"
#include "filters/geometry/overlap.hpp"
#include "filters/geometry/regrid.hpp"
#include "filters/separable.hpp"
#include "voxmill/filters/resampling.hpp"

namespace voxmill {
namespace {

using Options = ResampleOptions;

// Grids that agree to this many voxels are the same.
constexpr double kTolerance = 1e-3;

std::vector<Field> fields() {
  std::vector<Field> all = with_interpolation_options<Options>(
      {option("spacing", &Options::spacing, "The new spacing; if bare, in the image's unit."),
       option("shape", &Options::shape, "The new number of voxels.").at_least(1),
       option("like", &Options::like, "An image whose grid to take."),
       option("antialias", &Options::antialias,
              "Whether to smooth first where it shrinks, as scikit-image does."),
       option("align", &Options::align,
              "What stays in place: the outer edges, or the first voxel's centre."),
       option("axes", &Options::axes, "The axes to change; the spatial ones if not given.")});
  for (Field& field : all) {
    if (field.parameter.name != "mode") continue;
    field.parameter.help =
        "What interpolation reads past the edges: nearest, reflect or mirror; if not given, mirror "
        "for cubic and else nearest, as in ITK.";
  }
  return all;
}

const Declaration kResample("resample", "Geometry",
                            "Puts the image on another grid, given by spacing, shape or like.\n"
                            "Masks and labels are never blended.",
                            &resample, {input("image", "What to resample.")}, fields());

void check(const ImageInfo& info, const Options& options) {
  const std::string& step = kResample.name();
  kResample.check(options);
  require_one_of(
      step, "spacing, shape and like",
      {options.spacing.has_value(), options.shape.has_value(), options.like.has_value()});
  if (options.mode == Border::wrap || options.mode == Border::constant)
    refuse(step, "mode", name_of(*options.mode), "nearest, reflect or mirror");
  if (options.like && options.axes)
    refuse(step, "axes", options.axes->letters(), "left out with like");
  if (options.like && options.align != Align::edges)
    refuse(step, "align", name_of(options.align), "left out with like");
  if (sample_count(info.shape) == 0) {
    throw ValueError(fmt::format("{}: the image is {} and so has no voxels", step,
                                 to_text(info.shape, info.axes)));
  }
}

// How many voxels of the image each new one spans.
std::array<double, kAxisCount> steps_for(const Scope& scope, const ImageInfo& info,
                                         const Lengths& spacing) {
  for (const Length& one : spacing.values) {
    if (!(one.value > 0 && std::isfinite(one.value)))
      refuse(kResample.name(), "spacing", to_text(one), "positive and finite");
  }
  auto steps = scope.voxels("spacing", spacing, 1e100);
  const auto given = scope.by_axis("spacing", spacing);
  for (const Axis axis : scope.axes()) {
    if (given[axis].unit == Unit::none) steps[axis] /= info.geometry.spacing(axis);
    const double length = static_cast<double>(info.shape[axis]);
    if (length / steps[axis] > kLongestAxis)
      refuse(kResample.name(), "spacing", to_text(given[axis]),
             "large enough for at most 2^40 voxels");
    // Files store spacings as float32, so 0.7mm can miss the image's own by a hair.
    const double whole = std::round(steps[axis]);
    if (std::abs(steps[axis] - whole) < 1e-6 * whole) steps[axis] = whole;
  }
  return steps;
}

Regrid rescaled(const Scope& scope, const ImageInfo& info, const Options& options) {
  const auto steps =
      options.spacing ? steps_for(scope, info, *options.spacing) : std::array<double, kAxisCount>{};
  const auto counts = scope.by_axis("shape", options.shape.value_or(0));
  Regrid grid(info);
  for (const Axis axis : scope.axes()) {
    const auto length = static_cast<double>(info.shape[axis]);
    const double count =
        options.shape ? counts[axis] : std::max(std::round(length / steps[axis]), 1.0);
    const double step = options.shape ? length / count : steps[axis];
    const double start = options.align == Align::first ? 0 : (length - 1 - (count - 1) * step) / 2;
    grid.place(axis, static_cast<std::int64_t>(count), start, step);
  }
  return grid;
}

// Nothing unless each axis of `target` runs along the image's own, one way or the other.
std::optional<Regrid> aligned(const ImageInfo& info, const ImageInfo& target, const Affine& map) {
  Regrid grid(info);
  for (const Axis axis : kSpatialAxes.list()) {
    const auto& row = map[column_of(axis)];
    const auto reach = [&](Axis along) { return static_cast<double>(target.shape[along] - 1); };
    double drift = 0;
    for (const Axis other : kSpatialAxes.list())
      drift += other == axis ? 0 : std::abs(row[column_of(other)]) * reach(other);
    if (drift > kTolerance) return std::nullopt;

    double start = row[3];
    double step = target.axes.has(axis) ? row[column_of(axis)] : 1;
    const double half = std::round(2 * start) / 2;
    if (std::abs(start - half) + std::abs(step - std::round(step)) * std::max(reach(axis), 1.0) <=
        kTolerance) {
      start = half;
      step = std::round(step);
    }
    grid.place(axis, target.shape[axis], start, step);
  }
  const auto header = grid.info.header;
  grid.info = target;
  grid.info.header = header;
  return grid;
}

// What keeps an axis from aliasing when it is sampled at this step; nothing if it hardly shrinks.
std::vector<double> antialiasing(double step, std::int64_t length) {
  const double factor = std::min(std::abs(step), static_cast<double>(length));
  if (factor > kLongestRadius / 2.0) {
    refuse(kResample.name(), "antialias", "true",
           fmt::format("false to shrink more than {} times", kLongestRadius / 2));
  }
  return factor < 1.25 ? std::vector<double>{} : gaussian_weights((factor - 1) / 2, 0, 1);
}

Image along_axes(const Image& image, Regrid grid, const Interpolator& how, const Options& options) {
  Weights first;
  Axes splines;
  for (const Axis axis : pattern::kLineOrder) {
    pattern::Sampling& sampling = grid.samplings[axis];
    const Interpolation kind = how.along[axis];
    if (kind == Interpolation::nearest || sampling.length == 1) continue;
    const bool hits_voxels =
        sampling.start == std::round(sampling.start) && sampling.step == std::round(sampling.step);
    if (!hits_voxels) sampling.kind = kind;
    sampling.border = options.mode.value_or(border_of(kind));
    splines.set(axis, sampling.kind == Interpolation::cubic);
    if (!options.antialias) continue;
    // Only at a border that reflects is it all the same whether the spline comes first.
    const bool is_first = splines.has(axis) && sampling.border == Border::nearest;
    (is_first ? first[axis] : sampling.smoothing) = antialiasing(sampling.step, sampling.length);
  }
  Image source = image;
  if (!splines.empty()) {
    const Border border = options.mode.value_or(border_of(Interpolation::cubic));
    if (first != Weights{}) source = correlate_separable(source, first, how.work, border, 0);
    source = spline_coefficients(source, splines, how.work, border);
  }
  grid.info.labels = how.labels;
  return converted(grid.sample(source, how.work, options.cval), how.result);
}

Image obliquely(const Image& image, const ImageInfo& target, const Affine& map,
                const Interpolator& how, const Options& options) {
  if (options.mode)
    refuse(kResample.name(), "mode", name_of(*options.mode), "left out where like is turned");
  Weights weights;
  for (const Axis axis : kSpatialAxes.list()) {
    if (!options.antialias || !how.blends() || how.along[axis] == Interpolation::nearest) continue;
    double squares = 0;
    for (const Axis other : (target.axes & kSpatialAxes).list())
      squares += std::pow(map[column_of(axis)][column_of(other)], 2);
    weights[axis] = antialiasing(std::sqrt(squares), image.info().shape[axis]);
  }
  const Image smooth = weights == Weights{}
                           ? image
                           : correlate_separable(image, weights, how.work, Border::nearest, 0);
  return gather(kResample.name(), smooth, target, {.map = map, .cval = options.cval}, how);
}

[[noreturn]] void refuse_apart(const ImageInfo& image, const ImageInfo& like) {
  const auto extent = [](const ImageInfo& info) {
    const Affine& affine = info.geometry.affine;
    return fmt::format("{} voxels from {:g}, {:g}, {:g} {}",
                       to_text(info.shape, info.axes & kSpatialAxes), affine[0][3], affine[1][3],
                       affine[2][3], name_of(info.geometry.unit));
  };
  refuse(kResample.name(), "like", "a grid of " + extent(like),
         "one that overlaps the image, which has " + extent(image));
}

}  // namespace

Image resample(const Image& image, const ResampleOptions& options) {
  const std::string& step = kResample.name();
  const ImageInfo& info = image.info();
  check(info, options);
  const Scope scope(step, image, options.axes);
  const Interpolator how(scope, info, options.interpolation, options.dtype);
  check_cval(step, how, options.cval);

  std::optional<Regrid> grid;
  if (options.like) {
    const ImageInfo target = on_grid_of(step, info, options.like->info());
    if (!info.geometry.calibrated() && target.shape != info.shape) {
      refuse(step, "like", "an image of another shape, and neither has a spacing",
             "placed in the world, or shape be given instead");
    }
    const Affine map = index_map(info, target);
    if (sample_count(target.shape) == 0 || !overlaps(info.shape, target.shape, map))
      refuse_apart(info, target);
    grid = aligned(info, target, map);
    if (!grid) return obliquely(image, target, map, how, options);
  } else {
    grid = rescaled(scope, info, options);
  }
  return how.votes() ? grid->vote(step, image, how, options.cval)
                     : along_axes(image, *grid, how, options);
}

}  // namespace voxmill
