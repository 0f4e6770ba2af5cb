#include "voxmill/graph/operators/project.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/grid.hpp"

namespace voxmill::pattern {

std::string Project::describe() const {
  return fmt::format("projection, {} of {} along {}", name_of(kind), std::min(block, end - begin),
                     kAxisLetters[axis]);
}

Traits Project::traits() const { return {.operations = 2.0 * size_of(type)}; }

std::optional<Box> Project::domain_for(const Box& box) const {
  Box domain = box;
  domain.start[axis] = begin + box.start[axis] * block;
  domain.shape[axis] = std::min(box.shape[axis] * block, end - domain.start[axis]);
  return domain;
}

bool Project::fits(const expr::Program& load, const Shape& domain,
                   std::span<const ImageInfo> tables, const ImageInfo& result) const {
  const bool is_unsigned = type == integer_type(size_of(type), false);
  const bool is_sum = (is_unsigned && size_of(type) >= 4) || type == PixelType::float64;
  if (!(kind == Kind::sum ? is_sum : is_unsigned) || load.type() != type || result.type != type ||
      load.outputs.size() != 1 || load.reach() != Index{} || !tables.empty() || begin < 0 ||
      begin >= end || end > domain[axis] || block < 1 || block > end ||
 (axis == kC && (begin > 0 || block < domain[kC]))) {
    return false;
  }
  Shape shape = domain;
  shape[axis] = divide_up(end - begin, block);
  return result.shape == shape;
}

}  // namespace voxmill::pattern
