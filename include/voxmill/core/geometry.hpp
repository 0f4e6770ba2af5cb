#pragma once

#include <array>
#include <cstdint>

#include "voxmill/core/length.hpp"
#include "voxmill/core/shape.hpp"

namespace voxmill {

/// Rows of a 4x4 matrix from the index (x, y, z, 1) to world coordinates, LPS as in ITK.
using Affine = std::array<std::array<double, 4>, 4>;
inline constexpr Affine kIdentity{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}}};

/// The column of an affine that belongs to a spatial axis.
constexpr int column_of(Axis axis) { return kX - axis; }

/// What world coordinates are relative to.
enum class Frame : std::uint8_t { scanner, aligned, talairach, mni, other_template };

/// Where an image's voxels lie in space and time.
struct Geometry {
  Affine affine = kIdentity;
  Unit unit = Unit::none;
  Frame frame = Frame::scanner;
  /// Seconds from one time point to the next; 0 where unknown.
  double time_step = 0;

  bool calibrated() const { return unit != Unit::none; }
  /// The distance between neighbours: in `unit` along z, y and x, in seconds along t; 1 if unknown.
  double spacing(Axis axis) const;
};

/// How far apart two calibrated grids of this shape lie at the worst corner, in voxels of `a`.
double grid_distance(const Geometry& a, const Geometry& b, const Shape& shape);

}  // namespace voxmill
