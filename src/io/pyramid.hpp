// An image at ever coarser levels, all made while the finest is written.
#pragma once

#include <memory>
#include <vector>

#include "voxmill/graph/io.hpp"
#include "voxmill/io/files.hpp"

namespace voxmill::io {

struct Pyramid {
  /// From the finest on. Along each axis a level is as long as the one before, or half that,
  /// rounded either way.
  std::vector<ImageInfo> levels;
  /// Whether a voxel is the mean of those that it replaces, or the first of them.
  bool blends = false;

  /// How many voxels of the finest level lie between two of level `number`.
  Index step(std::size_t number) const;
  /// Where the first voxel of that level lies along `axis`, in voxels of the finest.
  double start(std::size_t number, Axis axis) const;
};

/// The shapes of all the levels that `info` can have, if only `axes` may be halved.
std::vector<Shape> level_shapes(const ImageInfo& info, Axes axes = kSpatialAxes);

/// Whether a pyramid can have one level right after the other.
bool can_follow(const Shape& fine, const Shape& coarse);

/// Of the first `options.levels` of `shapes`. Refuses too many, and to blend labels or a mask.
Pyramid plan_pyramid(const ImageInfo& info, const WriteOptions& options,
                     const std::vector<Shape>& shapes);

/// Takes the finest level, and feeds a sink for each level. These have chunks, and are finished
/// from the coarsest to the finest.
std::shared_ptr<graph::Sink> pyramid_sink(const Pyramid& pyramid,
                                          std::vector<std::shared_ptr<graph::Sink>> sinks);

}  // namespace voxmill::io
