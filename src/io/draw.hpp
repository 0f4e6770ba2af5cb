// Drawing slices side by side, on the host.
#pragma once

#include <optional>
#include <span>

#include "voxmill/core/buffer.hpp"

namespace voxmill::io {

/// How an axis of the image runs along a side of a panel.
struct Side {
  Axis axis;
  bool is_reversed = false;
  /// The length of the side in the picture.
  std::int64_t pixels = 0;
};

struct Panel {
  Side down;
  Side across;
  /// One slice, with one channel or three.
  Buffer values;
  /// The same slice of a mask or labels.
  std::optional<Buffer> overlay;
};

/// The values that are drawn black and white.
struct Window {
  double low = 0;
  double high = 1;
};

/// Spans the finite values but for the extreme 0.5% at each end, unless no others vary.
Window usual_window(std::span<const Panel> panels);

/// The shape of the picture of these panels.
Shape picture_shape(std::span<const Panel> panels);

/// RGB, uint8. An object of an overlay has a solid outline, and covers the rest by `opacity`.
Buffer draw(std::span<const Panel> panels, Window window, double opacity);

}  // namespace voxmill::io
