#include "voxmill/graph/operators/drainage.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/grid.hpp"
#include "core/lattice.hpp"

namespace voxmill::pattern {

std::vector<Index> Drainage::ways() const {
  Shape choices{};
  for (const Axis axis : kAllAxes) choices[axis] = frame[axis] > 1 ? 3 : 1;
  std::vector<Index> ways;
  for (int moves = 1; moves <= std::min(connectivity, kAxisCount); ++moves) {
    each_index(choices, [&](Index way) {
      for (const Axis axis : kAllAxes) way[axis] -= choices[axis] / 2;
      if (kAxisCount - std::ranges::count(way, 0) == moves) ways.push_back(way);
    });
  }
  return ways;
}

int Drainage::faces() const {
  return 2 * static_cast<int>(std::ranges::count_if(frame, [](auto side) { return side > 1; }));
}

std::string Drainage::describe() const {
  return fmt::format("drainage, connectivity {}", connectivity);
}

Traits Drainage::traits() const {
  Traits traits{.hooks = Traits::Hooks::load, .operations = 60};
  for (const Axis axis : kAllAxes) traits.whole.set(axis, frame[axis] > 1);
  const Lattice lattice(frame, frame);
  // Beside its level, a place has its steps and a slot in the queue, and a label or a parent.
  traits.scratch = (size_of(type) + 20) * static_cast<double>(lattice.count) /
                   static_cast<double>(std::max<std::int64_t>(sample_count(frame), 64));
  // Places have 31 bits, so no memory is enough for a larger frame.
  if (lattice.count >> 31 != 0) traits.scratch = 0x1p48;
  return traits;
}

bool Drainage::fits(const expr::Program& load, const Shape& domain,
                    std::span<const ImageInfo> tables, const ImageInfo& result) const {
  const auto spans = [&](Axis axis) { return frame[axis] == 1 || frame[axis] == domain[axis]; };
  return load.outputs.size() == 2 && load.type(0) == type && load.type(1) == result.type &&
         load.reach() == Index{} && (type == PixelType::uint32 || type == PixelType::uint64) &&
         !is_float(result.type) && result.type != PixelType::boolean && result.shape == domain &&
         tables.empty() && frame[kC] == 1 && std::ranges::all_of(kAllAxes, spans) &&
         connectivity >= 1;
}

}  // namespace voxmill::pattern
