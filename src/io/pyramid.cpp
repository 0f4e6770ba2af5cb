// The shapes and positions of a pyramid's levels.
#include "io/pyramid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numbers>

#include "core/grid.hpp"
#include "filters/declare.hpp"

namespace voxmill::io {
namespace {

/// A shorter axis, such as z in a stack of a few planes, is left until all are that short.
constexpr std::int64_t kLeastHalved = 8;

/// The shape of the level after one of `shape`, whose `step` it updates.
Shape halve(const Geometry& geometry, Axes allowed, Shape shape, Index& step) {
  std::vector<Axis> axes = (allowed & kSpatialAxes).list();
  const bool has_long =
      std::ranges::any_of(axes, [&](Axis axis) { return shape[axis] >= kLeastHalved; });
  std::erase_if(axes, [&](Axis axis) { return shape[axis] < (has_long ? kLeastHalved : 2); });
  const auto spacing = [&](Axis axis) {
    return geometry.spacing(axis) * static_cast<double>(step[axis]);
  };
  double finest = std::numeric_limits<double>::infinity();
  for (const Axis axis : axes) finest = std::min(finest, spacing(axis));
  for (const Axis axis : axes) {
    // Voxels come nearer to cubes if a coarser axis waits.
    if (spacing(axis) > std::numbers::sqrt2 * finest) continue;
    shape[axis] = divide_up(shape[axis], 2);
    step[axis] *= 2;
  }
  return shape;
}

}  // namespace

Index Pyramid::step(std::size_t number) const {
  Index step = kOneSample;
  for (std::size_t k = 1; k <= number; ++k) {
    for (const Axis axis : kAllAxes) {
      if (levels[k].shape[axis] < levels[k - 1].shape[axis]) step[axis] *= 2;
    }
  }
  return step;
}

double Pyramid::start(std::size_t number, Axis axis) const {
  return blends ? static_cast<double>(step(number)[axis] - 1) / 2 : 0;
}

std::vector<Shape> level_shapes(const ImageInfo& info, Axes axes) {
  std::vector<Shape> shapes{info.shape};
  for (Index step = kOneSample;;) {
    const Shape next = halve(info.geometry, axes, shapes.back(), step);
    if (next == shapes.back()) return shapes;
    shapes.push_back(next);
  }
}

bool can_follow(const Shape& fine, const Shape& coarse) {
  return std::ranges::all_of(kAllAxes, [&](Axis axis) {
    const std::int64_t length = coarse[axis];
    return length == fine[axis] || (length > 0 && std::abs(fine[axis] - 2 * length) <= 1);
  });
}

Pyramid plan_pyramid(const ImageInfo& info, const WriteOptions& options,
                     const std::vector<Shape>& shapes) {
  const bool has_objects = info.labels || info.type == PixelType::boolean;
  if (has_objects && options.blend == true) {
    refuse("write", "blend", "true", "left out for labels and masks, which are never averaged");
  }
  const auto count = static_cast<std::size_t>(options.levels.value_or(1));
  if (count > shapes.size()) {
    refuse(
        "write", "levels", std::to_string(count),
        fmt::format("at most {} for the shape {}", shapes.size(), to_text(info.shape, info.axes)));
  }
  Pyramid pyramid{{info}, options.blend.value_or(is_float(info.type) && !has_objects)};
  for (std::size_t k = 1; k < count; ++k) {
    ImageInfo& level = pyramid.levels.emplace_back(info);
    level.shape = shapes[k];
    if (!info.geometry.calibrated()) continue;
    for (const Axis axis : {kZ, kY, kX}) {
      for (int row = 0; row < 3; ++row) {
        double& entry = level.geometry.affine[row][column_of(axis)];
        level.geometry.affine[row][3] += entry * pyramid.start(k, axis);
        entry *= static_cast<double>(pyramid.step(k)[axis]);
      }
    }
  }
  return pyramid;
}

}  // namespace voxmill::io
