// Changes of grid along the image's own axes. Every voxel of a result lies where its value was
// taken, and masks and labels are never blended.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "voxmill/core/border.hpp"
#include "voxmill/graph/image.hpp"
#include "voxmill/graph/interpolation.hpp"

namespace voxmill {

/// What stays in place when the voxels change their size.
enum class Align : std::uint8_t {
  edges,  ///< The outer edges; if whole voxels do not fit between them, the middle.
  first   ///< The centre of the first voxel.
};

constexpr std::array<std::string_view, 2> names_of(Align /*tag*/) { return {"edges", "first"}; }

/// One of `spacing`, `shape` and `like` gives the new grid.
struct ResampleOptions {
  /// A bare number is in the image's unit.
  std::optional<Lengths> spacing;
  std::optional<PerAxis<int>> shape;
  std::optional<Image> like;
  std::optional<PerAxis<Interpolation>> interpolation;
  /// An axis that is blended, and shrinks f times, is first smoothed with a sigma of (f - 1) / 2.
  bool antialias = true;
  Align align = Align::edges;
  /// What taps read past the edges: `nearest`, `reflect` or `mirror`. If not given, as in ITK.
  std::optional<Border> mode;
  /// The value of voxels whose centres lie outside the image.
  double cval = 0;
  std::optional<Axes> axes;
  std::optional<PixelType> dtype;
};

/// The image on another grid. Refuses one that does not overlap it.
Image resample(const Image& image, const ResampleOptions& options);

/// How several values become one. NaN is larger than any number, and for `min` smaller.
enum class Projection : std::uint8_t {
  max,
  min,
  mean,   ///< float32, or float64 from float64.
  sum,    ///< Floats keep their type. Integers are exact, or saturated at 64 bits.
  argmax  ///< The position of the first maximum, as int32.
};

constexpr std::array<std::string_view, 5> names_of(Projection /*tag*/) {
  return {"max", "min", "mean", "sum", "argmax"};
}

struct ProjectOptions {
  Projection method = Projection::max;
  /// One axis; if not given, z.
  std::optional<Axes> axis;
  std::optional<PixelType> dtype;
};

/// Reduces along an axis and drops it. Floats are summed as float64.
Image project(const Image& image, const ProjectOptions& options = {});

struct BinOptions {
  /// At most the whole axis is taken.
  PerAxis<int> factor = 2;
  /// Not `argmax`. If not given, the mean; masks and labels take what is most common at the centre.
  std::optional<Projection> method;
  std::optional<Axes> axes;
  std::optional<PixelType> dtype;
};

/// Makes one voxel of each block. Voxels at the far ends that fill no block are left out.
Image bin(const Image& image, const BinOptions& options = {});

/// What is added at the two ends of an axis.
struct Margin {
  Margin(Length both = 0) : before(both), after(both) {}
  Margin(double both) : Margin(Length(both)) {}
  Margin(Length low, Length high) : before(low), after(high) {}

  Length before;
  Length after;
};

/// One of `width` and `shape` says how much to add.
struct PadOptions {
  /// Physical lengths are rounded up to whole voxels.
  std::optional<PerAxis<Margin>> width;
  Border mode = Border::constant;
  double cval = 0;
  /// The least lengths of the result. An odd voxel goes after the image.
  std::optional<PerAxis<int>> shape;
  std::optional<Axes> axes;
};

/// Extends the image past its edges.
Image pad(const Image& image, const PadOptions& options);

}  // namespace voxmill
