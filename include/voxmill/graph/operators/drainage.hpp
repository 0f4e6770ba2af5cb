// Where each sample of a landscape drains to.
#pragma once

#include <vector>

#include "voxmill/graph/operators/global.hpp"

namespace voxmill::pattern {

/// Loads a *level* and a *marker*, which has the result's integer type. Samples at the largest
/// level are outside: they are nobody's neighbours, and get 0. Any other sample
///
/// 1. keeps its marker, if that is not 0;
/// 2. else, if it has lower neighbours, is an *exit* and gets the result of one of the lowest;
/// 3. else gets that of a neighbour at its own level that is fewer steps, within that level, from
///    the nearest marker or exit; or 0 if none can be reached.
///
/// Of several such neighbours it takes the first of `ways`, except that faces take turns so that
/// paths keep their direction: of n faces, it is number s modulo n, where s sums the sample's
/// position in the frame along each of them, with the face's sign.
struct Drainage final : Iterative {
  /// Of the levels: uint32 or uint64.
  PixelType type = PixelType::uint32;
  /// 1 along c.
  Shape frame = kOneSample;
  /// Along how many axes at once a neighbour may lie.
  int connectivity = 1;

  /// The offsets of the neighbours: faces, then edges and so on, and those in raster order.
  std::vector<Index> ways() const;
  int faces() const;

  std::string describe() const override;
  Traits traits() const override;
  Shape frame_shape() const override { return frame; }
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;
};

}  // namespace voxmill::pattern
