#include "voxmill/graph/operators/partition.hpp"

#include <fmt/format.h>

namespace voxmill::pattern {

std::string Partition::describe() const { return fmt::format("partition into {}", parts); }

Traits Partition::traits() const {
  return {.hooks = Traits::Hooks::none,
          .whole = {kX},
          .operations = 10 + 100.0 * (parts - 2),
          .scratch = parts == 2 ? 0 : 32.0 + 4 * parts};
}

std::optional<Box> Partition::domain_for(const Box& box) const {
  Box lines = box;
  lines.start[kX] = 0;
  lines.shape[kX] = length;
  return lines;
}

bool Partition::fits(const expr::Program& load, const Shape& domain,
                     std::span<const ImageInfo> tables, const ImageInfo& result) const {
  if (parts < 2 || parts > kMostParts || length < 1 || length > 1 << 24) return false;
  Shape cuts = domain;
  cuts[kX] = parts - 1;
  return load.outputs.size() == 1 && load.type() == PixelType::int64 && domain[kX] == length &&
         tables.empty() && result.shape == cuts && result.type == PixelType::int64;
}

}  // namespace voxmill::pattern
