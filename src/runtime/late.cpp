#include "runtime/late.hpp"

#include <algorithm>

#include "core/grid.hpp"
#include "core/job.hpp"
#include "expr/assembler.hpp"
#include "runtime/transfer.hpp"
#include "voxmill/graph/operators/gather.hpp"

namespace voxmill::runtime {
namespace {

using expr::Value;
using pattern::Gather;

// Up to three lanes each have a source beside their tile.
constexpr int kShareOfRoom = 8;

const Gather& gather_of(const Stage& stage) { return static_cast<const Gather&>(*stage.op); }

Demand measure_part(const Plan& plan, const Box& part, Place place) {
  const Wanted wanted{part};
  const Delivery delivery{place};
  return measure(plan, find_regions(plan, {&wanted, 1}), place, {&delivery, 1});
}

// What `box` of the result reads for its positions that lie in the voxels `cells`.
Box part_around(const Gather& gather, const Box& box, const Box& cells) {
  constexpr double kRoundingError = 0.01;
  Gather::Vector low{};
  Gather::Vector high{};
  for (int k = 0; k < 3; ++k) {
    low[k] = static_cast<double>(cells.start[Gather::axis(k)]) - kRoundingError;
    high[k] = static_cast<double>(cells.end(Gather::axis(k))) + kRoundingError;
  }
  return gather.part_for(box, low, high);
}

// For a box that is only shifted, to the middle. The peak leaves room for a field that stretches
// it.
Demand typical_demand(const Stage& stage, const Box& box, Place place) {
  const Gather& gather = gather_of(stage);
  Box cells = overlap({{}, box.shape}, {{}, gather.source});
  for (const Axis axis : kAllAxes)
    cells.start[axis] = (gather.source[axis] - cells.shape[axis]) / 2;
  Demand demand = measure_part(stage.late->plan, part_around(gather, box, cells), place);
  demand.peak = {2 * demand.peak.host, 2 * demand.peak.device};
  demand.peak.cover(stage.late->allowance);
  return demand;
}

// Whether a part of its output can be made on its own, as often as need be.
bool is_local(const Plan& plan) {
  const Wanted all{{{}, plan.stages.back().shape()}};
  const Regions regions = find_regions(plan, {&all, 1});
  for (std::size_t k = 0; k < regions.size(); ++k) {
    const Stage& stage = plan.stages[k];
    if (regions[k].box && (stage.late || stage.vertex.reduces() || stage.vertex.is_global()))
      return false;
  }
  return true;
}

// The voxel of the source at or before each position, and whether it is in some box of them. Inputs
// 0 to 2 are the load hook's values.
struct Cells {
  Cells(const Gather& gather, const Box& box) {
    const auto real = [](double value) { return expr::parameter(PixelType::float64, value); };
    const auto whole = [](std::int64_t value) { return expr::parameter(PixelType::int64, value); };
    for (int k = 0; k < 3; ++k) {
      Value at = real(gather.map[k][3]);
      for (const int column : {1, 0, 2}) {
        const Value index = convert(expr::index(Gather::axis(column)), PixelType::float64);
        at = fma(index, real(gather.map[k][column]), at);
      }
      for (int j = 0; j < std::ssize(gather.pushes); ++j)
        at = fma(expr::input(j, PixelType::float64), real(gather.pushes[j][k]), at);

      const Axis axis = Gather::axis(k);
      const auto length = static_cast<double>(gather.source[axis]);
      const bool fills = gather.mode == Border::constant;
      is_in = is_in & (at > real(fills ? -1 : -0x1p41)) & (at < real(fills ? length : 0x1p41));
      if (!fills && gather.mode != Border::nearest && length > 1) {
        const double margin = gather.mode == Border::reflect ? 0.5 : 0;
        const Value period = real(2 * (length - 1 + 2 * margin));
        const Value phase = fma(-floor((at + margin) / period), period, at + margin);
        at = min(phase, period - phase) - margin;
      }
      along.push_back(convert(floor(max(min(at, real(length - 1)), 0)), PixelType::int64));
      is_in = is_in & (along[k] >= whole(box.start[axis])) & (along[k] < whole(box.end(axis)));
    }
  }

  std::vector<Value> along;
  Value is_in = expr::constant(PixelType::boolean, 1);
};

// Makes the output of one pass from as many parts of the source as the limit calls for.
class Seeker {
 public:
  Seeker(const Stage& stage, const Pass& pass, const Execution& how)
      : gather_(gather_of(stage)),
        plan_(stage.late->plan),
        pass_(pass),
        device_(how.device),
        reader_(how.reader),
        limit_(typical_demand(stage, pass.domain, device_.place()).peak) {}

  void run() && {
    cover({{}, gather_.source});
    if (!has_begun_) read({{}, kOneSample});
  }

 private:
  // Makes the voxels whose positions are in `cells`.
  void cover(const Box& cells) {
    stop_if_cancelled();
    const std::optional<Box> used = bounds_within(cells);
    if (!used) return;
    const Box part = part_around(gather_, pass_.domain, *used);
    Shape half = used->shape;
    std::int64_t& side = *std::max_element(&half[kZ], &half[kC]);
    if (side == 1 || measure_part(plan_, part, device_.place()).peak.within(limit_))
      return read(*used);
    side = divide_up(side, 2);
    for (const int k : {0, 1}) cover(Grid(*used, half)[k]);
  }

  // `values` are of the load hook's values, and from input 3 on of `more`.
  Hook hook_for(std::span<const Value> values, const std::vector<Buffer>& more = {}) const {
    Hook hook{.inputs = pass_.load.inputs};
    expr::Assembler assembler;
    const std::vector<std::int32_t> loaded = assembler.add(
        pass_.load.program, [&](const expr::Instruction& input) { return assembler.add(input); });
    auto outputs = assembler.add(expr::compile(values), [&](expr::Instruction input) {
      if (input.immediate < 3) return loaded[input.immediate];
      input.immediate += hook.inputs.size() - 3;
      return assembler.add(input);
    });
    hook.program = std::move(assembler).finish(std::move(outputs));
    hook.inputs.insert(hook.inputs.end(), more.begin(), more.end());
    return hook;
  }

  // The least box within `cells` that holds the same positions, if there are any.
  std::optional<Box> bounds_within(const Box& cells) const {
    const Cells found(gather_, cells);
    pattern::Fold fold{.over = "tzyxc"};
    std::vector<Value> values;
    for (const Value& cell : found.along) {
      for (const auto kind : {pattern::Fold::Kind::min, pattern::Fold::Kind::max}) {
        fold.kinds.push_back(kind);
        values.push_back(select(found.is_in, cell, pattern::neutral(kind)));
      }
    }
    Pass pass{std::move(fold), pass_.domain, hook_for(values)};
    pass.domain.shape[kC] = 1;
    for (Buffer& input : pass.load.inputs) input.shape[kC] = 1;
    pass.output = device_.allocate(PixelType::int64, {1, 1, 1, std::ssize(values), 1});
    run_pass(device_, pass);

    const Buffer table = move_to(device_, pass.output, {});
    const auto* bounds = table.data<std::int64_t>();
    if (bounds[0] > bounds[1]) return std::nullopt;
    Box box{{}, kOneSample};
    for (const Axis axis : {kX, kY, kZ}) {
      box.start[axis] = bounds[0];
      box.shape[axis] = bounds[1] - bounds[0] + 1;
      bounds += 2;
    }
    return box;
  }

  // The pass is wrong where positions are in other cells, so later ones keep only their own voxels.
  void read(const Box& cells) {
    const Wanted part{part_around(gather_, pass_.domain, cells)};
    const Regions regions = find_regions(plan_, {&part, 1});
    Pass pass = pass_;
    pass.tables = {
        {move_to(device_, execute(plan_, regions, {&part, 1}, {device_, reader_})[0].buffer,
                 device_.place()),
         part.box.start}};
    if (!std::exchange(has_begun_, true)) return run_pass(device_, pass);

    const PixelType type = pass.output.type;
    pass.output = device_.allocate(type, pass.output.shape);
    run_pass(device_, pass);
    const Value kept =
        select(Cells(gather_, cells).is_in, expr::input(3, type), expr::input(4, type));
    const Pass merge{.domain = pass.domain,
                     .load = hook_for({&kept, 1}, {pass.output, pass_.output}),
                     .output = device_.allocate(type, pass.output.shape)};
    run_pass(device_, merge);
    copy_into(device_, merge.output, pass_.output);
  }

  const Gather& gather_;
  const Plan& plan_;
  const Pass& pass_;
  Device& device_;
  BoxReader& reader_;
  Footprint limit_;
  bool has_begun_ = false;
};

}  // namespace

void defer_sources(Plan& plan, Place place, const Footprint& room) {
  for (Stage& stage : plan.stages) {
    const auto* gather = dynamic_cast<const Gather*>(stage.op.get());
    if (gather == nullptr || gather->pushes.empty() || gather->mode == Border::wrap) continue;
    const int source = stage.inputs.back();
    LateSource late{{{plan.stages.begin(), plan.stages.begin() + source + 1}, {source}},
                    {room.host / kShareOfRoom, place.is_host() ? 0 : room.device / kShareOfRoom}};
    const Box all{{}, gather->source};
    if (is_local(late.plan) && !measure_part(late.plan, all, place).peak.within(late.allowance))
      stage.late = std::make_shared<const LateSource>(std::move(late));
  }
}

Demand measure_late(const Stage& stage, const Box& box, Place place) {
  Demand demand = typical_demand(stage, box, place);
  demand.peak.at(place) += 2 * checked_bytes(stage.vertex.info().type, box.shape);
  return demand;
}

void run_late(const Stage& stage, const Pass& pass, const Execution& how) {
  Seeker(stage, pass, how).run();
}

}  // namespace voxmill::runtime
