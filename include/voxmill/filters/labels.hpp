// Steps on images whose values name objects. Zero is the background, and a mask has one object.
// Each time point and channel is a frame of its own, and so is each slice that `axes` leaves out.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "voxmill/core/columns.hpp"
#include "voxmill/filters/neighbourhood.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill {

/// Numbers that may be samples of any type.
using Numbers = std::vector<long double>;

/// The values of a column, exactly.
Numbers numbers_of(const Column& column);

enum class LabelOrder : std::uint8_t {
  value,
  size  ///< The most voxels first, and equals by value.
};

constexpr std::array<std::string_view, 2> names_of(LabelOrder /*tag*/) { return {"value", "size"}; }

struct RelabelOptions {
  /// By value if not given.
  std::optional<LabelOrder> order;
  /// In place of `order`: the labels that become 1, 2 and so on, in every frame. The rest become 0.
  std::optional<Numbers> keep;
  /// What those of `keep` become instead.
  std::optional<Numbers> to;
  /// A float only with `to`, and the result is then not marked as labels.
  PixelType dtype = PixelType::int32;
  /// Among them y and x.
  std::optional<Axes> axes;
};

/// Numbers the labels of each frame from 1, without gaps. Unless `keep` names them, the call reads
/// the image to find them; the result is lazy. Refuses more labels than `dtype` holds.
Image relabel(const Image& image, const RelabelOptions& options = {});

enum class BoundaryMode : std::uint8_t {
  thick,  ///< Every voxel that has a neighbour of another value.
  inner,  ///< Those of them that belong to objects.
  outer  ///< Those of the background, and those of objects that touch another, if only at a corner.
};

constexpr std::array<std::string_view, 3> names_of(BoundaryMode /*tag*/) {
  return {"thick", "inner", "outer"};
}

struct BoundariesOptions {
  BoundaryMode mode = BoundaryMode::thick;
  /// As for `label`.
  int connectivity = 1;
  std::optional<Axes> axes;
};

/// The mask of the voxels where the value changes, as skimage.segmentation.find_boundaries gives
/// it. The image's edge is no boundary, and all NaNs are one value.
Image boundaries(const Image& image, const BoundariesOptions& options = {});

struct OverlapOptions {
  bool hausdorff = true;
  /// Of that distance; by default the image's unit.
  std::optional<Units> units;
  /// y and x are always among them, and t only without `hausdorff`.
  std::optional<Axes> axes;
};

/// Compares two segmentations on one grid, at once. There is a row for each frame and each label
/// that either has; if either is bool, both are masks and every frame has one row.
///
/// The columns are `label`, those of `t`, `z` and `c` that tell frames apart, the voxels in
/// `count`, `reference_count` and `shared_count`, then `dice`, `jaccard` and `hausdorff`: the
/// furthest that a voxel of one lies from the nearest of the other, in the image's unit. These are
/// 0, 0 and infinity if one is empty, and 1, 1 and 0 if both are.
Columns overlap(const Image& image, const Image& reference, const OverlapOptions& options = {});

}  // namespace voxmill
