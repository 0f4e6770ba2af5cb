#include "voxmill/graph/operators/reconstruction.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/lattice.hpp"

namespace voxmill::pattern {

std::string Reconstruction::describe() const {
  return fmt::format("reconstruction, connectivity {}", connectivity);
}

Traits Reconstruction::traits() const {
  Traits traits{.hooks = Traits::Hooks::load, .operations = 60};
  for (const Axis axis : kAllAxes) traits.whole.set(axis, frame[axis] > 1);
  const Lattice lattice(frame, frame);
  // A GPU keeps two keys, a label, an offer and an entry of a list for each place.
  const int bytes = 2 * size_of(type) + (size_of(type) == 8 ? 18 : 14);
  traits.scratch = bytes * static_cast<double>(lattice.count) /
                   static_cast<double>(std::max<std::int64_t>(sample_count(frame), 64));
  // Labels have 31 bits, so no memory is enough for a larger frame.
  if (lattice.count >= std::int64_t{1} << 31) traits.scratch = 0x1p48;
  return traits;
}

bool Reconstruction::fits(const expr::Program& load, const Shape& domain,
                          std::span<const ImageInfo> tables, const ImageInfo& result) const {
  const auto spans = [&](Axis axis) { return frame[axis] == 1 || frame[axis] == domain[axis]; };
  const auto is_key = [&](std::int32_t value) { return load.code[value].type == type; };
  return load.outputs.size() == 2 && std::ranges::all_of(load.outputs, is_key) &&
         load.reach() == Index{} && type == integer_type(size_of(type), false) &&
         result.type == type && result.shape == domain && tables.empty() && frame[kC] == 1 &&
         std::ranges::all_of(kAllAxes, spans) && connectivity >= 1;
}

}  // namespace voxmill::pattern
