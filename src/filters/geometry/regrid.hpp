// What the filters that change a grid along its own axes share.
#pragma once

#include "filters/geometry/interpolation.hpp"
#include "voxmill/graph/operators/resample.hpp"

namespace voxmill {

/// No axis is made longer than this.
inline constexpr double kLongestAxis = 0x1p40;

/// A new grid, and where its voxels lie in an image.
struct Regrid {
  /// The image's own grid.
  explicit Regrid(const ImageInfo& image);

  /// Gives `axis` this many voxels, which lie from `start` on in the image, `step` apart.
  void place(Axis axis, std::int64_t count, double start, double step);
  /// Along z, y and x, from the new indices to positions in the image.
  Affine map() const;

  /// The image on the new grid, as `work`, with `cval` outside it.
  Image sample(const Image& image, PixelType work, double cval) const;
  /// The same with `label` interpolation along some axes, and `nearest` along the others.
  Image vote(std::string_view step, const Image& image, Interpolator how, double cval) const;

  ImageInfo info;
  /// Along t, z, y and x.
  std::array<pattern::Sampling, 4> samplings;
};

}  // namespace voxmill
