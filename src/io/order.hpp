// Files whose axes lie in another order than tzyxc, seen as dense images with their axes renamed.
#pragma once

#include <array>

#include "voxmill/core/buffer.hpp"

namespace voxmill::io {

/// From the slowest axis to the fastest.
using Order = std::array<Axis, kAxisCount>;

inline Index in_order(const Index& index, const Order& order) {
  return {index[order[0]], index[order[1]], index[order[2]], index[order[3]], index[order[4]]};
}

inline Box in_order(const Box& box, const Order& order) {
  return {in_order(box.start, order), in_order(box.shape, order)};
}

inline Buffer in_order(Buffer pixels, const Order& order) {
  pixels.shape = in_order(pixels.shape, order);
  pixels.strides = in_order(pixels.strides, order);
  return pixels;
}

/// Whether the samples of `shape` lie in this order as they do in tzyxc.
constexpr bool is_natural(const Shape& shape, const Order& order) {
  int last = -1;
  for (const Axis axis : order) {
    if (shape[axis] == 1) continue;
    if (axis < last) return false;
    last = axis;
  }
  return true;
}

/// The order that undoes `order`.
constexpr Order inverse(const Order& order) {
  Order back{};
  for (const Axis axis : kAllAxes) back[order[axis]] = axis;
  return back;
}

}  // namespace voxmill::io
