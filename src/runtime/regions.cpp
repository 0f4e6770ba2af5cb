#include "runtime/regions.hpp"

#include <algorithm>

#include "core/grid.hpp"
#include "runtime/kernels.hpp"

namespace voxmill::runtime {
namespace {

void take_whole_axis(Box& box, Axis axis, const Shape& shape) {
  box.start[axis] = 0;
  box.shape[axis] = shape[axis];
}

// A domain that passes the image's edges wraps around. Only leaves can give the far side's samples;
// of anything else the whole axis is needed.
Box wrapped(const Plan& plan, const Stage& stage, Box domain) {
  const auto is_leaf = [&](int input) { return plan.stages[input].vertex.is_leaf(); };
  for (const Axis axis : kAllAxes) {
    const std::int64_t length = stage.domain[axis];
    if (domain.start[axis] >= 0 && domain.end(axis) <= length) continue;
    if (domain.shape[axis] >= length ||
        !std::ranges::all_of(std::span(stage.inputs).first(stage.load_input_count), is_leaf))
      take_whole_axis(domain, axis, stage.domain);
  }
  return domain;
}

// `box` with its halo, as far as the image goes.
Box with_halo(const Plan& plan, const Stage& stage, Box box) {
  for (const Axis axis : kAllAxes) {
    box.start[axis] -= stage.traits.reach[axis];
    box.shape[axis] += 2 * stage.traits.reach[axis];
    if (stage.traits.whole.has(axis)) take_whole_axis(box, axis, stage.domain);
  }
  return stage.traits.wraps ? wrapped(plan, stage, box) : overlap(box, {{}, stage.domain});
}

// A scan or a reduction also widens the stage's own box.
Box domain_for(const Plan& plan, const Stage& stage, Box& box) {
  if (const std::optional<Box> own = stage.op ? stage.op->domain_for(box) : std::nullopt)
    return wrapped(plan, stage, *own);
  const Apply& apply = *stage.vertex.apply();
  const bool reduces = is_reduction(apply.pattern);
  if (reduces || std::holds_alternative<pattern::Scan>(apply.pattern))
    take_whole_axis(box, kX, stage.shape());
  if (!reduces) return with_halo(plan, stage, box);
  Box domain = box;
  for (const Axis axis : kAllAxes) {
    if (axis == kX || stage.shape()[axis] == 1) take_whole_axis(domain, axis, apply.domain);
  }
  return domain;
}

void widen(Region& region, const Box& needed) {
  if (!region.box || sample_count(region.box->shape) == 0) {
    region.box = needed;
  } else if (sample_count(needed.shape) > 0) {
    region.box = bounds(*region.box, needed);
  }
}

Box kernel_domain(const KernelCall& call, const Box& box) {
  const Shape& shape = call.outputs[0].shape;
  Box grown = box;
  for (const Axis axis : kAllAxes) {
    const std::int64_t reach = call.halo.value_or(Index{})[axis];
    grown.start[axis] = std::max<std::int64_t>(box.start[axis] - reach, 0);
    grown.shape[axis] = std::min(box.end(axis) + reach, shape[axis]) - grown.start[axis];
  }
  return kernel_box(call, grown, shape);
}

// Passes what is needed of a raw kernel's output on to its launcher, which comes before it.
void plan_launch(const Stage& stage, int number, const Box& box, const Plan& plan,
                 Regions& regions) {
  const KernelCall& call = *stage.vertex.kernel()->call;
  Region& launcher = regions[regions[number].launcher];
  if (regions[number].launcher != number) {
    if (sample_count(box.shape) > 0)
      widen(launcher, kernel_box(call, box, plan.stages[regions[number].launcher].shape()));
  } else if (launches(stage, launcher)) {
    launcher.domain = kernel_domain(call, box);
  }
}

}  // namespace

Box table_box(const Shape& table, const Box& domain) {
  Box box = domain;
  for (const Axis axis : kAllAxes) {
    if (axis == kX || table[axis] == 1) take_whole_axis(box, axis, table);
  }
  return box;
}

Box input_box(const Stage& stage, const Region& region, std::size_t k, const Shape& shape) {
  if (const KernelOutput* kernel = stage.vertex.kernel())
    return kernel_input_box(*kernel->call, region.domain, k, shape);
  const Box own = region.box.value();
  if (stage.is_table(k))
    return stage.op->table_for(own, k + stage.table_count - stage.inputs.size())
        .value_or(Box{{}, shape});
  const graph::View* view = stage.vertex.view();
  Box box = k < stage.load_input_count ? region.domain : own;
  for (const Axis axis : kAllAxes) {
    if (view != nullptr) {
      const std::int64_t first = view->start[axis] + own.start[axis] * view->step[axis];
      const std::int64_t last = first + (own.shape[axis] - 1) * view->step[axis];
      box.start[view->from[axis]] = std::min(first, last);
      box.shape[view->from[axis]] = std::abs(last - first) + 1;
    } else if (shape[axis] == 1) {
      take_whole_axis(box, axis, shape);
    }
  }
  return box;
}

Regions find_regions(const Plan& plan, std::span<const Wanted> wanted) {
  Regions regions(plan.stages.size());
  for (std::size_t k = 0; k < wanted.size(); ++k) {
    Region& region = regions[plan.outputs[k]];
    if (wanted[k].is_partial) region.domain = wanted[k].box;
    widen(region, wanted[k].is_partial
                      ? table_box(plan.stages[plan.outputs[k]].shape(), wanted[k].box)
                      : wanted[k].box);
  }
  find_launches(plan, regions);
  for (int number = static_cast<int>(regions.size()) - 1; number >= 0; --number) {
    const Stage& stage = plan.stages[number];
    Region& region = regions[number];
    if (!region.box) continue;
    const bool is_kernel = stage.vertex.kernel() != nullptr;
    if (is_kernel) plan_launch(stage, number, *region.box, plan, regions);
    if (is_kernel ? !launches(stage, region) : sample_count(region.box->shape) == 0) continue;
    if (stage.vertex.apply() != nullptr && sample_count(region.domain.shape) == 0)
      region.domain = domain_for(plan, stage, *region.box);
    for (std::size_t k = 0; k < stage.given_count(); ++k) {
      widen(regions[stage.inputs[k]],
            input_box(stage, region, k, plan.stages[stage.inputs[k]].shape()));
    }
  }
  return regions;
}

}  // namespace voxmill::runtime
