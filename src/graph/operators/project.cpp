#include "voxmill/graph/operators/project.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/grid.hpp"
#include "voxmill/expr/order.hpp"

namespace voxmill::pattern {

PixelType Project::total_type() const {
  if (kind == Kind::maximum || kind == Kind::minimum) return expr::key_type(type);
  if (kind == Kind::sum && is_float(type)) return PixelType::float64;
  return integer_type(size_of(type) <= 2 ? 4 : 8, kind == Kind::sum && is_signed(type));
}

expr::Value Project::term(const expr::Value& sample) const {
  const PixelType total = total_type();
  if (kind == Kind::sum) return convert(sample, total);
  if (kind == Kind::maximum) return to_key(sample);
  if (kind == Kind::minimum) return to_key(sample, expr::Order::descending);
  const int bits = 4 * size_of(total);
  const expr::Value key = to_key(is_float(type) ? sample + 0 : sample);
  const expr::Value position = reinterpret(expr::index(axis), total);
  return convert(key, total) << bits | (~position & ((std::uint64_t{1} << bits) - 1));
}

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
  if ((kind == Kind::argmax && size_of(type) > 4) || load.type() != type ||
      result.type != total_type() || load.outputs.size() != 1 || load.reach() != Index{} ||
      !tables.empty() || begin < 0 || begin >= end || end > domain[axis] || block < 1 ||
      block > end || (axis == kC && (begin > 0 || block < domain[kC]))) {
    return false;
  }
  Shape shape = domain;
  shape[axis] = divide_up(end - begin, block);
  return result.shape == shape;
}

}  // namespace voxmill::pattern
