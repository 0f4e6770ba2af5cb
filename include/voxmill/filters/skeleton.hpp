// Centre lines.
#pragma once

#include <optional>

#include "voxmill/graph/image.hpp"

namespace voxmill {

struct SkeletonizeOptions {
  /// At most three that are longer than 1.
  std::optional<Axes> axes;
};

/// The mask of the objects' centre lines, which are one voxel wide. Objects connect through faces,
/// edges and corners; none is lost or split, and each keeps its tunnels and cavities. Labels keep
/// their type and values, and each thins as if the others were background. Spacing plays no part.
Image skeletonize(const Image& image, const SkeletonizeOptions& options = {});

}  // namespace voxmill
