// Cropping, flipping and stacking: the same samples in another arrangement. Values, types and the
// mark of labels are kept, and but for `stack` each voxel stays where it was in the world.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "voxmill/graph/image.hpp"

namespace voxmill {

struct FlipOptions {
  std::optional<Axes> axes;
};

/// Reverses the order of the samples along `axes`.
Image flip(const Image& image, const FlipOptions& options);

struct ReorientOptions {
  std::string to = "RAS";
};

/// Flips and swaps the spatial axes so that x, y and z increase, as nearly as they can, towards the
/// sides that the letters of `to` name: one each of L or R, P or A, and I or S. A picture takes two
/// letters as well. Refuses an image without calibration.
Image reorient(const Image& image, const ReorientOptions& options = {});

struct CropOptions {
  std::optional<Lengths> start;
  std::optional<Lengths> stop;
  std::optional<Lengths> shape;
  std::optional<Axes> axes;
};

/// The box from `start` up to but not including `stop`, along the spatial axes or `axes`. `shape`
/// may take the place of either, and alone gives a centred box. A negative `start` or `stop` counts
/// from the end. Refuses a box that is empty or passes the edge.
Image crop(const Image& image, const CropOptions& options);

struct CropToMaskOptions {
  std::optional<Image> mask;
  Lengths margin = 0;
};

/// The least box that holds the non-zero voxels of `mask`, or else of the image, at every time
/// point and channel, and `margin` more where the image has them. The mask is computed at once,
/// since it decides the shape; an empty one is refused.
Image crop_to_mask(const Image& image, const CropToMaskOptions& options = {});

struct StackOptions {
  std::optional<Axes> axis;
};

/// The images one after another along `axis`, which they need not have yet; by default z for
/// pictures and t for volumes. The type is one that holds them all. They must agree along the other
/// axes, and the first one's voxels keep their places.
Image stack(const std::vector<Image>& images, const StackOptions& options = {});

}  // namespace voxmill
