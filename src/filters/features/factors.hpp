#pragma once

#include <span>

#include "filters/separable.hpp"

namespace voxmill {

/// A line along each axis whose outer product is `weights`, a box of `shape` in raster order, to
/// within a few roundings of `work`. Nothing if there are none such.
std::optional<Weights> factors_of(std::span<const double> weights, const Shape& shape,
                                  PixelType work);

}  // namespace voxmill
