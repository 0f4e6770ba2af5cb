// Dividing an image among seeds. Frames and `connectivity` are as in objects.hpp.
#pragma once

#include <optional>

#include "voxmill/core/length.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill {

struct WatershedOptions {
  /// Labels, which the result keeps with their type, or a bool mask, whose objects are numbered as
  /// `label` does. By default the regional minima within the mask, numbered likewise.
  std::optional<Image> markers;
  /// The flood stays where this is not zero, and markers elsewhere are left out.
  std::optional<Image> mask;
  int connectivity = 1;
  std::optional<Axes> axes;
};

/// Floods the image from the markers, lowest voxels first, and gives each voxel the label that
/// reaches it, or 0 if none does. A plateau is divided by the number of steps within it. NaN is
/// higher than all else.
Image watershed(const Image& image, const WatershedOptions& options = {});

struct SplitTouchingOptions {
  /// A neck is cut if its radius is at least this much less than those of the parts on both sides.
  /// A bare number counts the shortest side of a voxel.
  Length h = 0.5;
  int connectivity = 1;
  std::optional<Axes> axes;
};

/// Labels the objects of a mask as `label` does, but cuts them at their necks. No voxel is lost,
/// and in an image of labels no two values are joined.
Image split_touching(const Image& image, const SplitTouchingOptions& options = {});

}  // namespace voxmill
