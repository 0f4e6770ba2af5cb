#include "runtime/execute.hpp"

#include <algorithm>
#include <utility>

#include "core/grid.hpp"
#include "core/job.hpp"
#include "core/pool.hpp"
#include "runtime/budget.hpp"
#include "runtime/kernels.hpp"
#include "runtime/late.hpp"
#include "runtime/listing.hpp"
#include "runtime/transfer.hpp"

namespace voxmill::runtime {
namespace {

// `part` is the smallest box that holds the samples of the view.
Buffer look_through(const graph::View& view, const Buffer& part, const Shape& shape) {
  Buffer result = part;
  result.shape = shape;
  for (const Axis axis : kAllAxes) {
    const Axis from = view.from[axis];
    result.strides[axis] = part.strides[from] * view.step[axis];
    if (view.step[axis] < 0) result.offset += (part.shape[from] - 1) * part.strides[from];
  }
  return result;
}

class Executor {
 public:
  Executor(const Plan& plan, const Regions& regions, const Execution& how)
      : plan_(plan), regions_(regions), how_(how), results_(plan.stages.size()) {}

  std::vector<Computed> run(std::span<const Wanted> wanted) && {
    std::int64_t passes = 0;
    for (std::size_t number = 0; number < regions_.size(); ++number) {
      const Stage& stage = plan_.stages[number];
      if ((stage.pass && !stage.is_alias) || launches(stage, regions_[number])) ++passes;
    }
    share_ = how_.voxels / std::max<std::int64_t>(passes, 1);
    const Portion rest(how_.voxels - share_ * passes);
    for (int number = 0; number < std::ssize(plan_.stages); ++number) {
      if (launches(plan_.stages[number], regions_[number])) launch(number);
      if (regions_[number].box && !results_[number].buffer.memory)
        results_[number] = produce(number, wanted);
      for (const int input : plan_.stages[number].inputs) {
        if (plan_.stages[input].last_reader == number) results_[input] = {};
      }
    }
    std::vector<Computed> outputs;
    outputs.reserve(wanted.size());
    for (std::size_t k = 0; k < wanted.size(); ++k) {
      const auto& [buffer, is_fresh, rows] = results_[plan_.outputs[k]];
      const Box& held = regions_[plan_.outputs[k]].box.value();
      const Box& box = wanted[k].is_partial ? held : wanted[k].box;
      const bool is_alone = is_fresh && box == held && buffer.memory.use_count() == 1 &&
                            std::ranges::count(plan_.outputs, plan_.outputs[k]) == 1;
      outputs.push_back({buffer.crop(relative(box, held.start)), is_alone, rows});
    }
    return outputs;
  }

 private:
  Computed produce(int number, std::span<const Wanted> wanted) {
    const Stage& stage = plan_.stages[number];
    const Box& box = *regions_[number].box;
    if (sample_count(box.shape) == 0)
      return {how_.device.allocate(stage.vertex.info().type, box.shape), true};
    if (stage.vertex.is_leaf()) {
      // What a file was just read into need not be copied, unless its source holds on to it.
      Buffer pixels = fetch(stage.vertex, box);
      const bool is_own = pixels.offset == 0 && pixels.is_dense() && Pool::gave(pixels.memory);
      return {std::move(pixels), is_own};
    }
    if (const graph::View* view = stage.vertex.view())
      return {look_through(*view, input(number, 0), box.shape)};
    if (stage.is_alias) return {input(number, 0)};
    if (const pattern::PerLabel* totals = per_label_of(stage)) return list(number, *totals);
    for (std::size_t k = 0; k < how_.rooms.size() && how_.device.place().is_host(); ++k) {
      const std::optional<Buffer>& room = how_.rooms[k];
      if (plan_.outputs[k] == number && wanted[k].box == box && room && room->is_dense())
        return {run_stage(number, *room)};
    }
    return {run_stage(number, std::nullopt), true};
  }

  Buffer fetch(const Vertex& leaf, const Box& box) {
    const Shape& shape = leaf.info().shape;
    if (overlap(box, {{}, shape}) == box)
      return leaf.pixels ? leaf.pixels->crop(box)
                         : how_.reader.read(*leaf.source, leaf.info(), box);

    // The box wraps around, into copies of the image on each side.
    Buffer whole = allocate_at(how_.device, leaf.pixels ? leaf.pixels->place : Place{},
                               leaf.info().type, box.shape);
    each_index({3, 3, 3, 3, 3}, [&](Index origin) {
      for (const Axis axis : kAllAxes) origin[axis] = (origin[axis] - 1) * shape[axis];
      const Box part = overlap(box, {origin, shape});
      if (sample_count(part.shape) > 0)
        copy_into(how_.device, fetch(leaf, relative(part, origin)),
                  whole.crop(relative(part, box.start)));
    });
    return whole;
  }

  // The part of input `k` that the stage reads.
  Buffer input(int number, std::size_t k) const {
    const int source = plan_.stages[number].inputs[k];
    const Box box =
        input_box(plan_.stages[number], regions_[number], k, plan_.stages[source].shape());
    return results_[source].buffer.crop(relative(box, regions_[source].box.value().start));
  }

  // The moved buffer takes the old one's place, so that other readers find it on the device.
  void bring(int source) {
    Buffer& whole = results_[source].buffer;
    if (whole.place != how_.device.place())
      whole = copy_to(how_.device, whole, how_.device.place());
  }

  // Fills the stages of all the outputs of a raw kernel.
  void launch(int number) {
    stop_if_cancelled();
    const Stage& stage = plan_.stages[number];
    const Region& region = regions_[number];
    const std::shared_ptr<const KernelCall>& call = stage.vertex.kernel()->call;
    std::vector<Buffer> inputs;
    inputs.reserve(stage.inputs.size());
    for (std::size_t k = 0; k < stage.inputs.size(); ++k) {
      bring(stage.inputs[k]);
      inputs.push_back(input(number, k));
    }
    const Portion portion(share_);
    const std::vector<Buffer> outputs = run_kernel(how_.device, *call, region.domain, inputs);
    std::vector<bool> is_planned(outputs.size());
    for (const int sibling : region.launched) {
      const int k = plan_.stages[sibling].vertex.kernel()->number;
      is_planned[k] = true;
      const std::optional<Box>& box = regions_[sibling].box;
      if (!box || sample_count(box->shape) == 0) continue;
      const Box made = kernel_box(*call, region.domain, plan_.stages[sibling].shape());
      results_[sibling] = {outputs[k].crop(relative(*box, made.start)), *box == made};
    }
    // Outputs that only other images refer to would cost another launch later.
    for (int k = 0; k < std::ssize(outputs) && how_.keeps_tables && !call->halo; ++k) {
      const std::shared_ptr<const Node> node = is_planned[k] ? nullptr : living_output(call, k);
      if (!node || node->state().pixels || node->state().source) continue;
      if (Claim room = claim(outputs[k].place, outputs[k].bytes()))
        node->keep(holding(outputs[k], std::move(room)));
    }
  }

  // The stage's pass, with its inputs on the device and no output yet.
  Pass prepare(int number) {
    stop_if_cancelled();
    const Stage& stage = plan_.stages[number];
    const Box& box = regions_[number].box.value();
    Pass pass = *stage.pass;
    pass.domain = regions_[number].domain;
    if (!stage.vertex.reduces()) pass.offset = relative(box, pass.domain.start).start;
    for (std::size_t k = 0; k < stage.given_count(); ++k) {
      bring(stage.inputs[k]);
      const bool loads = k < stage.load_input_count;
      Buffer part = input(number, k);
      if (stage.is_table(k)) {
        const Shape& shape = plan_.stages[stage.inputs[k]].shape();
        pass.tables.push_back(
            {std::move(part), input_box(stage, regions_[number], k, shape).start});
        continue;
      }
      for (const Axis axis : kAllAxes) {
        if (part.shape[axis] == 1) part.strides[axis] = 0;
      }
      part.shape = loads ? pass.domain.shape : box.shape;
      (loads ? pass.load : pass.store).inputs.push_back(std::move(part));
    }
    return pass;
  }

  Computed list(int number, const pattern::PerLabel& totals) {
    Pass pass = prepare(number);
    Computed result;
    pass.pattern = std::make_shared<label_rows::Listing>(totals, result.rows);
    pass.output.shape = pass.domain.shape;
    const Portion portion(share_);
    run_pass(how_.device, pass);
    return result;
  }

  Buffer run_stage(int number, std::optional<Buffer> room) {
    const Stage& stage = plan_.stages[number];
    const Box& box = regions_[number].box.value();
    Pass pass = prepare(number);
    pass.output =
        room ? std::move(*room) : how_.device.allocate(stage.vertex.info().type, box.shape);
    const Portion portion(share_);
    if (stage.late) {
      run_late(stage, pass, how_);
    } else {
      run_pass(how_.device, pass);
    }
    if (stage.vertex.reduces() && how_.keeps_tables &&
        pass.domain.shape == stage.vertex.apply()->domain)
      stage.vertex.node->keep(pass.output);
    return std::move(pass.output);
  }

  const Plan& plan_;
  const Regions& regions_;
  const Execution& how_;
  std::vector<Computed> results_;
  std::int64_t share_ = 0;
};

}  // namespace

std::vector<Computed> execute(const Plan& plan, const Regions& regions,
                              std::span<const Wanted> wanted, const Execution& how) {
  return Executor(plan, regions, how).run(wanted);
}

}  // namespace voxmill::runtime
