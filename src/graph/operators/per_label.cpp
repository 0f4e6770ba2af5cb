#include "voxmill/graph/operators/per_label.hpp"

#include <algorithm>
#include <vector>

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
  return {.hooks = Traits::Hooks::load, .operations = has_values() ? 6.0 : 3.0, .scratch = 0.25};
}

bool PerLabel::fits(const expr::Program& load, const Shape& domain,
                    std::span<const ImageInfo> tables, const ImageInfo& result) const {
  std::vector<PixelType> expected{label_type};
  if (has_values()) expected.push_back(value_type);
  if (flags > 0) expected.push_back(PixelType::uint16);
  const auto type_of = [&](std::int32_t output) { return load.code[output].type; };
  return std::ranges::equal(load.outputs, expected, {}, type_of) && tables.empty() &&
         domain == shape && result.shape == shape && flags >= 0 && flags <= 16 && !frames.has(kY) &&
         !frames.has(kX) && frame_count() <= kMostFrames &&
         (frames.has(kC) || shape[kC] <= kMostChannels);
}

}  // namespace voxmill::pattern
