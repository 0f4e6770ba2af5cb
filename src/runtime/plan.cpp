#include "runtime/plan.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "expr/assembler.hpp"
#include "runtime/fusion.hpp"
#include "runtime/regions.hpp"

namespace voxmill::runtime {
namespace {

// Writes one hook by putting the programs of a group's vertices inside one another.
class HookWriter {
 public:
  /// The hook's first inputs are the vertices in `given`; other groups' results follow.
  HookWriter(const Walk& graph, const Fusion& fusion, int group, std::vector<int> given)
      : graph_(graph), fusion_(fusion), group_(group), inputs_(std::move(given)) {}

  /// The program of `vertex` on its inputs: for a pattern, what the pattern takes in.
  expr::Program feed(int vertex) { return std::move(assembler_).finish(expand(vertex, {})); }
  expr::Program result(int vertex) { return std::move(assembler_).finish({value(vertex, {})}); }
  const std::vector<int>& inputs() const { return inputs_; }

 private:
  std::vector<std::int32_t> expand(int number, const expr::Offset& offset) {
    const Vertex& vertex = graph_.vertices[number];
    return assembler_.add(vertex.apply()->program, [&](const expr::Instruction& read) {
      expr::Offset total = offset;
      for (const Axis axis : kAllAxes) total[axis] += read.offset[axis];
      return value(vertex.inputs[read.immediate], total);
    });
  }

  std::int32_t value(int vertex, const expr::Offset& offset) {
    const std::size_t slot = std::ranges::find(inputs_, vertex) - inputs_.begin();
    if (slot == inputs_.size() && fusion_.group_of[vertex] == group_) {
      const auto [entry, is_new] = expanded_.try_emplace({vertex, offset});
      if (is_new) entry->second = expand(vertex, offset)[0];
      return entry->second;
    }
    if (slot == inputs_.size()) inputs_.push_back(vertex);
    return assembler_.add({expr::Op::input, graph_.vertices[vertex].info().type, {}, offset, slot});
  }

  const Walk& graph_;
  const Fusion& fusion_;
  int group_;
  std::vector<int> inputs_;
  expr::Assembler assembler_;
  std::map<std::pair<int, expr::Offset>, std::int32_t> expanded_;
};

// Fills in the pass and the inputs, as vertices.
void write_pass(const Walk& graph, Fusion& fusion, int number, Stage& stage) {
  Group& group = fusion.groups[number];
  Pass& pass = stage.pass.emplace();
  pass.pattern = std::move(group.pattern);
  const bool has_store = is_window(pass.pattern);
  HookWriter load(graph, fusion, number, {});
  pass.load.program = load.feed(has_store ? group.cores[0] : group.root);
  stage.inputs = load.inputs();
  stage.load_input_count = stage.inputs.size();
  if (!has_store) return;

  HookWriter store(graph, fusion, number, group.cores);
  pass.store.program = store.result(group.root);
  stage.inputs.insert(stage.inputs.end(), store.inputs().begin() + std::ssize(group.cores),
                      store.inputs().end());
}

}  // namespace

Plan make_plan(Walk graph, const Device& device) {
  Fusion fusion = fuse(graph, device);
  const int count = static_cast<int>(fusion.groups.size());
  Plan plan{std::vector<Stage>(count), {}};
  for (int number = 0; number < count; ++number) {
    Stage& stage = plan.stages[number];
    stage.vertex = graph.vertices[fusion.groups[number].root];
    if (stage.vertex.apply() != nullptr) {
      write_pass(graph, fusion, number, stage);
    } else {
      stage.inputs = stage.vertex.inputs;
    }
    for (int& input : stage.inputs) {
      input = fusion.group_of[input];
      plan.stages[input].last_reader = number;
    }
  }
  for (const int output : graph.outputs) {
    plan.outputs.push_back(fusion.group_of[output]);
    Stage& stage = plan.stages[plan.outputs.back()];
    stage.last_reader = count;
    stage.box = {{}, stage.shape()};
  }
  propagate_regions(plan);
  return plan;
}

}  // namespace voxmill::runtime
