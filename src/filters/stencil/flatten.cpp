// Puts the maps that a stencil's function made inside one another.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "expr/narrow.hpp"
#include "filters/declare.hpp"
#include "filters/stencil/symbols.hpp"
#include "filters/voxelwise/term.hpp"
#include "graph/constant_border.hpp"
#include "runtime/walk.hpp"

namespace voxmill::tracing {
namespace {

using expr::Op;
using expr::Value;
using runtime::Vertex;

constexpr std::size_t kMostInstructions = 30'000;
// A kernel's arguments have little room, so numbers after these are built into it.
constexpr int kMostParameters = 256;

class Flattener {
 public:
  Flattener(const Image& value, const Setting& setting)
      : setting_(setting), graph_(runtime::walk({&value, 1})), border_(setting.grid.shape) {}

  Formula run() && {
    std::vector<bool> is_used(graph_.vertices.size());
    is_used.back() = true;
    for (std::size_t number = is_used.size(); number-- > 0;) {
      const Vertex& vertex = graph_.vertices[number];
      if (!is_used[number]) continue;
      check(vertex.info());
      const Symbol* symbol = symbol_of(vertex);
      if (symbol != nullptr && !symbol->axis && symbol->field == Field{}) slot_of(Field{});
      if (!is_map(vertex)) continue;
      for (const int input : vertex.inputs) is_used[input] = true;
    }
    for (std::size_t number = 0; number < is_used.size(); ++number)
      values_.push_back(is_used[number] ? value_of(graph_.vertices[number]) : 0);
    return {expr::compile(expr::narrowed(expr::compile(values_.back()))), std::move(inputs_)};
  }

 private:
  void check(const ImageInfo& info) const {
    if (info.axes.empty()) return;
    throw TypeError(
        fmt::format("{}: the function uses an image or array of shape {} that is not one of its "
                    "arguments; pass "
                    "it as one, or take numbers from it",
                    setting_.options.name, to_text(info.shape, info.axes)));
  }

  const Symbol* symbol_of(const Vertex& vertex) const {
    const auto* symbol = dynamic_cast<const Symbol*>(vertex.source.get());
    return symbol != nullptr && symbol->setting.get() == &setting_ ? symbol : nullptr;
  }

  bool is_map(const Vertex& vertex) const {
    const auto has_no_axes = [&](int input) { return graph_.vertices[input].info().axes.empty(); };
    return vertex.apply() != nullptr &&
           std::holds_alternative<pattern::Stencil>(vertex.apply()->pattern) &&
           !vertex.apply()->program.uses(Op::index) &&
           std::ranges::all_of(vertex.inputs, has_no_axes);
  }

  int slot_of(const Field& field) {
    const auto known = std::ranges::find_if(inputs_, [&](const auto& input) {
      return std::holds_alternative<Field>(input) && std::get<Field>(input) == field;
    });
    if (known != inputs_.end()) return static_cast<int>(known - inputs_.begin());
    inputs_.emplace_back(field);
    return static_cast<int>(inputs_.size()) - 1;
  }

  Value value_of(const Vertex& vertex) {
    const PixelType type = vertex.info().type;
    if (is_map(vertex)) return expand(vertex);
    const Symbol* symbol = symbol_of(vertex);
    if (symbol == nullptr) {
      inputs_.emplace_back(Image(vertex.node));
      return expr::input(static_cast<int>(inputs_.size()) - 1, type);
    }
    if (symbol->axis) return expr::index(*symbol->axis);
    Value sample = expr::input(slot_of(symbol->field), type, symbol->offset);
    if (setting_.options.mode != Border::constant || symbol->offset == expr::Offset{})
      return sample;
    return border_(sample, symbol->offset, outside(type));
  }

  const Value& outside(PixelType type) {
    const double cval = setting_.options.cval;
    if (!is_float(type) &&
        (cval != std::trunc(cval) || !voxelwise::range_of(type).holds({cval, cval}))) {
      refuse(setting_.options.name, "cval", fmt::format("{}", cval),
             fmt::format("a value of {}, as an image of that type is read past its edges",
                         name_of(type)));
    }
    return outsides_.try_emplace(type, expr::parameter(type, cval)).first->second;
  }

  Value expand(const Vertex& vertex) {
    const expr::Program& program = vertex.apply()->program;
    instructions_ += program.code.size() - vertex.inputs.size();
    if (instructions_ > kMostInstructions) {
      throw ValueError(fmt::format("{}: the function has more than the {} operations allowed",
                                   setting_.options.name, kMostInstructions));
    }
    std::vector<Value> values;
    for (expr::Instruction step : program.code) {
      if (step.op == Op::parameter && ++parameters_ > kMostParameters) step.op = Op::constant;
      values.push_back(step.op == Op::input ? values_[vertex.inputs[step.immediate]]
                                            : expr::repeated(step, values));
    }
    return values[program.outputs[0]];
  }

  const Setting& setting_;
  runtime::Walk graph_;
  graph::ConstantBorder border_;
  std::map<PixelType, Value> outsides_;
  std::vector<Value> values_;  // By vertex.
  std::vector<std::variant<Field, Image>> inputs_;
  std::size_t instructions_ = 0;
  int parameters_ = 0;
};

}  // namespace

Formula flatten(const Image& value, const Setting& setting) {
  return Flattener(value, setting).run();
}

}  // namespace voxmill::tracing
