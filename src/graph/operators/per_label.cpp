#include "voxmill/graph/operators/per_label.hpp"

#include <algorithm>

#include "core/grid.hpp"

namespace voxmill::pattern {

Index PerLabel::frame_strides() const {
  Index strides{};
  std::int64_t stride = 1;
  for (const Axis axis : {kC, kZ, kT}) {
    if (!frames.has(axis)) continue;
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

std::int64_t PerLabel::frame_count() const {
  std::int64_t count = 1;
  for (const Axis axis : frames.list()) count *= shape[axis];
  return count;
}

std::string PerLabel::describe() const { return "totals for each label"; }

// The scratch is the table that a GPU begins with.
Traits PerLabel::traits() const {
  return {.hooks = Traits::Hooks::load,
          .operations = (has_values() ? 6.0 : 3.0) + static_cast<double>(exits.size()) / 2,
          .scratch = 0.25};
}

std::optional<Box> PerLabel::table_for(const Box& box, std::size_t /*k*/) const {
  Box needed = box;
  --needed.start[kX];
  needed.shape[kX] += 2;
  for (const expr::Offset& step : exits) {
    Box moved = box;
    for (const Axis axis : kAllAxes) moved.start[axis] += step[axis];
    needed = voxmill::bounds(needed, moved);
  }
  for (const Axis axis : kAllAxes) {
    if (table_shape[axis] == 1) needed.start[axis] = 0;
  }
  return overlap(needed, {{}, table_shape});
}

bool PerLabel::fits(const expr::Program& load, const Shape& domain,
                    std::span<const ImageInfo> tables, const ImageInfo& result) const {
  const auto is_step = [](const expr::Offset& step) {
    return step[kT] == 0 && step[kC] == 0 && std::ranges::min(step) >= -1 &&
           std::ranges::max(step) <= 1;
  };
  const auto is_labels = [&](const ImageInfo& table) {
    const auto matches = [&](Axis axis) {
      return table_shape[axis] == shape[axis] ||
             (table_shape[axis] == 1 && !kSpatialAxes.has(axis));
    };
    return table.type == label_type && table.shape == table_shape &&
           std::ranges::all_of(kAllAxes, matches);
  };
  return load.outputs.size() == (has_values() ? 2 : 1) && load.type() == label_type &&
         (!has_values() || load.type(1) == value_type) && exits.size() <= kMostExits &&
         std::ranges::all_of(exits, is_step) && tables.size() == (exits.empty() ? 0 : 1) &&
         std::ranges::all_of(tables, is_labels) && domain == shape && result.shape == shape &&
         !frames.has(kY) && !frames.has(kX) && frame_count() <= kMostFrames &&
         (frames.has(kC) || shape[kC] <= kMostChannels);
}

}  // namespace voxmill::pattern
