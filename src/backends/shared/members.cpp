#include "backends/shared/members.hpp"

#include <algorithm>

#include "core/grid.hpp"
#include "voxmill/core/buffer.hpp"

namespace voxmill {

Members::Members(const pattern::Rank& rank) {
  Shape whole{};
  for (const Axis axis : kAllAxes) whole[axis] = 2 * rank.radius[axis] + 1;
  const auto each_member = [&](auto visit) {
    std::size_t place = 0;
    each_index(whole, [&](const Index& at) {
      if (rank.footprint.empty() || rank.footprint[place++] != 0) visit(at);
    });
  };
  Index low = whole;
  Index high{};
  each_member([&](const Index& at) {
    ++count;
    for (const Axis axis : kAllAxes) {
      low[axis] = std::min(low[axis], at[axis]);
      high[axis] = std::max(high[axis], at[axis]);
    }
  });
  for (const Axis axis : kAllAxes) {
    first[axis] = low[axis] - rank.radius[axis];
    shape[axis] = high[axis] - low[axis] + 1;
  }
  mask.assign(sample_count(shape), is_box() ? 1 : 0);
  if (is_box()) return;
  const Index strides = dense_strides(shape);
  each_member([&](const Index& at) { mask[dot(at, strides) - dot(low, strides)] = 1; });
}

bool Members::has(const Index& at) const {
  std::int64_t place = 0;
  for (const Axis axis : kAllAxes) {
    if (at[axis] < 0 || at[axis] >= shape[axis]) return false;
    place = place * shape[axis] + at[axis];
  }
  return mask[place] != 0;
}

std::vector<Members::Run> Members::runs(Axis axis) const {
  const Index strides = dense_strides(shape);
  Shape face = shape;
  face[axis] = 1;
  std::vector<Run> runs;
  each_index(face, [&](Index at) {
    const std::uint8_t* line = &mask[dot(at, strides)];
    for (bool is_open = false; at[axis] < shape[axis]; ++at[axis]) {
      const bool is_member = line[at[axis] * strides[axis]] != 0;
      if (is_member && !is_open) runs.push_back({at});
      if (is_member) ++runs.back().length;
      is_open = is_member;
    }
  });
  return runs;
}

Shape Members::cover(Shape tile) const {
  for (const Axis axis : kAllAxes) tile[axis] += shape[axis] - 1;
  return tile;
}

Shape sorted_tile(const Members& members, const Shape& output, std::int64_t samples) {
  const Shape& window = members.shape;
  constexpr std::array<std::int64_t, kAxisCount> kLeastSide{1, 1024, 64, 16, 8};
  const std::int64_t least = kLeastSide[kAxisCount - std::ranges::count(window, 1)];
  Shape tile = kOneSample;
  for (const Axis axis : kAllAxes) {
    if (window[axis] > 1) tile[axis] = std::min(std::max(least, 2 * window[axis]), output[axis]);
  }
  while (sample_count(members.cover(tile)) > samples) {
    const Axis axis = std::ranges::max(kAllAxes, {}, [&](Axis a) {
      return static_cast<double>(tile[a] - 1) / static_cast<double>(window[a]);
    });
    if (2 * (tile[axis] - 1) < window[axis]) break;
    tile[axis] -= divide_up(tile[axis], 16);
  }
  return tile;
}

}  // namespace voxmill
