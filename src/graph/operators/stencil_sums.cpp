#include "voxmill/graph/operators/stencil_sums.hpp"

#include "core/grid.hpp"

namespace voxmill::pattern {

Shape StencilSums::result_shape() const {
  Shape result = shape;
  result[axis] = divide_up(shape[axis], kBlock);
  return result;
}

std::string StencilSums::describe() const {
  return std::string("sums of a stencil along ") + kAxisLetters[axis];
}

Traits StencilSums::traits() const { return {.hooks = Traits::Hooks::none, .operations = kBlock}; }

std::optional<Box> StencilSums::domain_for(const Box& box) const {
  Box needed;
  for (const Axis each : kAllAxes) {
    const std::int64_t block = each == axis ? kBlock : 1;
    needed.start[each] = box.start[each] * block - reach[each];
    needed.shape[each] = box.shape[each] * block + 2 * reach[each];
  }
  return overlap(needed, {{}, shape});
}

bool StencilSums::fits(const expr::Program& load, const Shape& domain,
                       std::span<const ImageInfo> tables, const ImageInfo& result) const {
  return (axis == kZ || axis == kY) && domain == shape && result.shape == result_shape() &&
         is_float(result.type) && load.outputs.size() == 1 && load.type() == result.type &&
         load.reach() == reach && tables.empty();
}

}  // namespace voxmill::pattern
