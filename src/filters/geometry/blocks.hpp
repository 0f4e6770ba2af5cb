// Reductions of the blocks of an image: what `project` and `bin` share.
#pragma once

#include <optional>

#include "voxmill/filters/resampling.hpp"

namespace voxmill {

/// One value, on the grid of `info`, for each block of this shape; `argmax` takes a block that
/// reaches along one axis. Samples that fill no block are left out.
Image reduce_blocks(const Image& image, ImageInfo info, const Shape& block, Projection method,
                    std::optional<PixelType> dtype);

}  // namespace voxmill
