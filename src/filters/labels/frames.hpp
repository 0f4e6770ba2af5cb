// The frames that the rows of `measure` belong to.
#pragma once

#include <optional>
#include <vector>

#include "voxmill/core/columns.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill {

/// How many frames there are along each axis.
inline Shape frames_of(const ImageInfo& info, const std::optional<Axes>& axes) {
  Shape frames = info.shape;
  for (const Axis axis : (axes.value_or(kSpatialAxes) | Axes{kY, kX}).list()) frames[axis] = 1;
  return frames;
}

/// Each row's frame, counted in raster order.
inline std::vector<std::int64_t> frame_numbers(const Columns& table, const Shape& frames) {
  std::vector<std::int64_t> numbers(table.rows());
  for (const Axis axis : {kT, kZ, kC}) {
    if (frames[axis] == 1) continue;
    const auto positions = table[kAxisLetters.substr(axis, 1)].as<std::int64_t>();
    for (std::size_t row = 0; row < numbers.size(); ++row)
      numbers[row] = numbers[row] * frames[axis] + positions[row];
  }
  return numbers;
}

}  // namespace voxmill
