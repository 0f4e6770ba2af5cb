#include "runtime/execute.hpp"

#include <utility>

#include "runtime/chunks.hpp"
#include "runtime/regions.hpp"
#include "runtime/transfer.hpp"

namespace voxmill::runtime {
namespace {

class Executor {
 public:
  Executor(Plan plan, Device& device)
      : plan_(std::move(plan)), device_(device), results_(plan_.stages.size()) {}

  std::vector<Computed> run() && {
    for (std::size_t number = 0; number < plan_.stages.size(); ++number) {
      Stage& stage = plan_.stages[number];
      if (stage.box) results_[number] = produce(stage, *stage.box);
      for (const int input : stage.inputs) {
        if (std::cmp_equal(plan_.stages[input].last_reader, number)) results_[input] = {};
      }
    }
    std::vector<Computed> outputs;
    outputs.reserve(plan_.outputs.size());
    for (const int output : plan_.outputs) {
      outputs.push_back(results_[output]);
      outputs.back().is_fresh &= results_[output].buffer.memory.use_count() == 2;
    }
    return outputs;
  }

 private:
  Computed produce(Stage& stage, const Box& box) {
    const Vertex& vertex = stage.vertex;
    if (sample_count(box.shape) == 0)
      return {device_.allocate(vertex.info().type, box.shape), true};
    if (vertex.pixels) return {vertex.pixels->crop(box)};
    if (is_alias(plan_, stage)) return {input(stage, 0)};
    if (stage.pass) return {run_stage(stage, std::move(*stage.pass), box), true};
    if (const auto* reader = std::get_if<Node::Reader>(&vertex.node->recipe)) {
      return {BoxReader().read(**reader, vertex.info(), box)};
    }
    return {look_through(std::get<graph::View>(vertex.node->recipe), input(stage, 0), box.shape)};
  }

  // The part of input `k` that the stage reads.
  Buffer input(const Stage& stage, std::size_t k) const {
    const Stage& source = plan_.stages[stage.inputs[k]];
    Box box = input_box(stage, k, source.shape());
    for (const Axis axis : kAllAxes) box.start[axis] -= source.box.value().start[axis];
    return results_[stage.inputs[k]].buffer.crop(box);
  }

  Buffer run_stage(const Stage& stage, Pass pass, const Box& box) {
    for (std::size_t k = 0; k < stage.inputs.size(); ++k) {
      // The moved buffer takes the old one's place, so that other readers find it on the device.
      Buffer& whole = results_[stage.inputs[k]].buffer;
      whole = move_to(whole, device_.place());
      const bool loads = k < stage.load_input_count;
      Buffer part = input(stage, k);
      for (const Axis axis : kAllAxes) {
        if (part.shape[axis] == 1) part.strides[axis] = 0;
      }
      part.shape = loads ? pass.domain.shape : box.shape;
      (loads ? pass.load : pass.store).inputs.push_back(std::move(part));
    }
    pass.output = device_.allocate(stage.vertex.info().type, box.shape);
    run_pass(device_, pass);
    if (stage.is_global()) stage.vertex.node->keep(pass.output);
    return std::move(pass.output);
  }

  // `part` is the smallest box that holds the samples of the view.
  static Buffer look_through(const graph::View& view, const Buffer& part, const Shape& shape) {
    Buffer result = part;
    result.shape = shape;
    for (const Axis axis : kAllAxes) {
      const Axis from = view.from[axis];
      result.strides[axis] = part.strides[from] * view.step[axis];
      if (view.step[axis] < 0) result.offset += (part.shape[from] - 1) * part.strides[from];
    }
    return result;
  }

  Plan plan_;
  Device& device_;
  std::vector<Computed> results_;
};

}  // namespace

bool is_alias(const Plan& plan, const Stage& stage) {
  return stage.pass && std::holds_alternative<pattern::Stencil>(stage.pass->pattern) &&
         stage.pass->load.program.copied_input() &&
         plan.stages[stage.inputs[0]].shape() == stage.shape();
}

std::vector<Computed> execute(Plan plan, Device& device) {
  return Executor(std::move(plan), device).run();
}

}  // namespace voxmill::runtime
