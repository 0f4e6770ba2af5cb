// The frames that the rows of `measure` belong to.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "core/grid.hpp"
#include "voxmill/core/columns.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill {

/// How many frames there are along each axis.
inline Shape frames_of(const ImageInfo& info, const std::optional<Axes>& axes) {
  Shape frames = info.shape;
  for (const Axis axis : (axes.value_or(kSpatialAxes) | Axes{kY, kX}).list()) frames[axis] = 1;
  return frames;
}

/// The first row of each frame, in raster order, and last the number of rows.
inline std::vector<std::int64_t> frame_starts(const Columns& table, const Shape& frames) {
  std::vector<std::pair<Axis, std::span<const std::int64_t>>> positions;
  for (const Axis axis : {kT, kZ, kC}) {
    if (frames[axis] > 1)
      positions.emplace_back(axis, table[kAxisLetters.substr(axis, 1)].as<std::int64_t>());
  }
  std::vector<std::int64_t> starts{0};
  each_index(frames, [&](const Index& frame) {
    std::int64_t row = positions.empty() ? table.rows() : starts.back();
    const auto agrees = [&](const auto& along) { return along.second[row] == frame[along.first]; };
    while (row < table.rows() && std::ranges::all_of(positions, agrees)) ++row;
    starts.push_back(row);
  });
  return starts;
}

}  // namespace voxmill
