// Morphology of grey images and masks. Windows and axes are as in neighbourhood.hpp.
#pragma once

#include <optional>

#include "voxmill/filters/neighbourhood.hpp"

namespace voxmill {

/// The largest and the smallest value within `radius` along each axis. They keep the type, and a
/// NaN in the window gives NaN. With the default `mode`, nothing past the edge can win.
Image dilate(const Image& image, const WindowOptions& options = {});
Image erode(const Image& image, const WindowOptions& options = {});

}  // namespace voxmill
