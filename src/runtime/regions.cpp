#include "runtime/regions.hpp"

#include <algorithm>

namespace voxmill::runtime {
namespace {

void take_whole_axis(Box& box, Axis axis, const Shape& shape) {
  box.start[axis] = 0;
  box.shape[axis] = shape[axis];
}

// `box` with its halo, as far as the image goes.
Box with_halo(const Box& box, const Index& reach, Border border, const Shape& shape) {
  Box grown;
  for (const Axis axis : kAllAxes) {
    const std::int64_t start = box.start[axis] - reach[axis];
    const std::int64_t end = box.end(axis) + reach[axis];
    grown.start[axis] = std::max<std::int64_t>(start, 0);
    grown.shape[axis] = std::min(end, shape[axis]) - grown.start[axis];
    if (border == Border::wrap && (start < 0 || end > shape[axis])) {
      take_whole_axis(grown, axis, shape);
    }
  }
  return grown;
}

// A whole-axis or global pass also widens the stage's own box.
void set_domain(Stage& stage, Box& box, Pass& pass) {
  if (stage.is_global()) {
    box = {{}, stage.shape()};
    pass.domain = {{}, stage.vertex.apply()->domain};
    return;
  }
  if (const auto* stencil = std::get_if<pattern::Stencil>(&pass.pattern)) {
    pass.domain = with_halo(box, pass.load.program.reach(), stencil->border, stage.shape());
  } else if (const auto* lines = std::get_if<pattern::Lines>(&pass.pattern)) {
    pass.domain = with_halo(box, lines->reach(), lines->border, stage.shape());
  } else if (const auto* rank = std::get_if<pattern::Rank>(&pass.pattern)) {
    pass.domain = with_halo(box, rank->radius, rank->border, stage.shape());
  } else {
    take_whole_axis(box, kX, stage.shape());
    pass.domain = box;
  }
  for (const Axis axis : kAllAxes) pass.offset[axis] = box.start[axis] - pass.domain.start[axis];
}

}  // namespace

Box input_box(const Stage& stage, std::size_t k, const Shape& shape) {
  const Box own = stage.box.value();
  Box box;
  if (stage.pass) {
    box = k < stage.load_input_count ? stage.pass->domain : own;
    for (const Axis axis : kAllAxes) {
      if (shape[axis] == 1) take_whole_axis(box, axis, shape);
    }
    return box;
  }
  const auto& view = std::get<graph::View>(stage.vertex.node->recipe);
  for (const Axis axis : kAllAxes) {
    const std::int64_t first = view.start[axis] + own.start[axis] * view.step[axis];
    const std::int64_t last = first + (own.shape[axis] - 1) * view.step[axis];
    box.start[view.from[axis]] = std::min(first, last);
    box.shape[view.from[axis]] = std::abs(last - first) + 1;
  }
  return box;
}

void propagate_regions(Plan& plan) {
  for (auto stage = plan.stages.rbegin(); stage != plan.stages.rend(); ++stage) {
    if (!stage->box || sample_count(stage->box->shape) == 0) continue;
    if (stage->pass) set_domain(*stage, *stage->box, *stage->pass);
    for (std::size_t k = 0; k < stage->inputs.size(); ++k) {
      Stage& input = plan.stages[stage->inputs[k]];
      const Box needed = input_box(*stage, k, input.shape());
      input.box = input.box ? bounds(*input.box, needed) : needed;
    }
  }
}

}  // namespace voxmill::runtime
