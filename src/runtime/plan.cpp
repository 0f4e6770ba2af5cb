#include "runtime/plan.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "expr/assembler.hpp"
#include "graph/traits.hpp"
#include "runtime/fusion.hpp"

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
  // The input that a stencil's steps replace stays the first.
  std::vector<int> first;
  if (steps_of(pass.pattern) > 1) first.push_back(graph.vertices[group.root].inputs[0]);
  HookWriter load(graph, fusion, number, std::move(first));
  pass.load.program = load.feed(has_store ? group.cores[0] : group.root);
  stage.inputs = load.inputs();
  stage.load_input_count = stage.inputs.size();
  if (has_store) {
    HookWriter store(graph, fusion, number, group.cores);
    pass.store.program = store.result(group.root);
    stage.inputs.insert(stage.inputs.end(), store.inputs().begin() + std::ssize(group.cores),
                        store.inputs().end());
  }
  const Vertex& core = graph.vertices[group.cores.empty() ? group.root : group.cores[0]];
  stage.domain = core.apply()->domain;
  stage.table_count = core.apply()->tables;
  stage.inputs.insert(stage.inputs.end(),
                      core.inputs.end() - static_cast<std::ptrdiff_t>(stage.table_count),
                      core.inputs.end());
}

// Sets what follows from the pattern and the size of its programs.
void characterise(Stage& stage, const pattern::Pattern& pattern, const expr::Program& load,
                  std::size_t instructions) {
  stage.traits = traits_of(pattern, load);
  stage.traits.operations += static_cast<double>(instructions);
  if (const auto* given = std::get_if<pattern::SharedOperator>(&pattern)) stage.op = *given;
}

void link(Plan& plan) {
  for (int number = 0; number < std::ssize(plan.stages); ++number) {
    for (const int input : plan.stages[number].inputs) plan.stages[input].last_reader = number;
  }
  for (const int output : plan.outputs)
    plan.stages[output].last_reader = static_cast<int>(plan.stages.size());
}

}  // namespace

Plan make_outline(const Walk& graph) {
  Plan plan{.outputs = graph.outputs};
  plan.stages.reserve(graph.vertices.size());
  for (const Vertex& vertex : graph.vertices) {
    Stage& stage = plan.stages.emplace_back(Stage{vertex, {}, vertex.inputs, vertex.inputs.size()});
    const Apply* apply = vertex.apply();
    if (apply == nullptr) continue;
    characterise(stage, apply->pattern, apply->program, apply->program.code.size());
    stage.domain = apply->domain;
    stage.table_count = apply->tables;
    stage.load_input_count -= apply->tables;
  }
  link(plan);
  return plan;
}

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
    for (int& input : stage.inputs) input = fusion.group_of[input];
    stage.is_alias = stage.vertex.view() != nullptr;
    if (const std::optional<Pass>& pass = stage.pass) {
      characterise(stage, pass->pattern, pass->load.program,
                   pass->load.program.code.size() + pass->store.program.code.size());
      stage.is_alias = std::holds_alternative<pattern::Stencil>(pass->pattern) &&
                       pass->load.program.copied_input() &&
                       plan.stages[stage.inputs[0]].shape() == stage.shape();
    }
  }
  plan.outputs = std::move(graph.outputs);
  for (int& output : plan.outputs) output = fusion.group_of[output];
  link(plan);
  return plan;
}

}  // namespace voxmill::runtime
