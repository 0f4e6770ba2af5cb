#include "voxmill/runtime/needs.hpp"

#include "runtime/background.hpp"
#include "runtime/regions.hpp"

namespace voxmill {

std::optional<Box> needed_box(const Image& output, const Image& input) {
  const runtime::Plan outline = runtime::make_outline(runtime::settled_walk({&output, 1}));
  const runtime::Wanted all{{{}, output.info().shape}};
  const runtime::Regions regions = runtime::find_regions(outline, {&all, 1});
  for (std::size_t k = 0; k < regions.size(); ++k) {
    if (outline.stages[k].vertex.node != input.node() || !regions[k].box) continue;
    Box box = *regions[k].box;
    const Shape& shape = input.info().shape;
    for (const Axis axis : kAllAxes) {
      if (box.start[axis] >= 0 && box.end(axis) <= shape[axis]) continue;
      // A border that wraps reads both ends.
      box.start[axis] = 0;
      box.shape[axis] = shape[axis];
    }
    return box;
  }
  return std::nullopt;
}

}  // namespace voxmill
