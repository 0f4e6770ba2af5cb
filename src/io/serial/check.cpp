#include "io/serial/check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backends/device.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::io::serial {
namespace {

using expr::Op;

bool has_right_types(const expr::Program& program, const expr::Instruction& step) {
  const auto type = [&](int k) { return program.code[step.operands[k]].type; };
  if (step.op == Op::convert) return true;
  if (step.op == Op::reinterpret) return size_of(step.type) <= size_of(type(0));
  if (step.op == Op::equal || step.op == Op::less || step.op == Op::less_equal) {
    return step.type == PixelType::boolean && type(0) == type(1);
  }
  for (int k = 0; k < operand_count(step.op); ++k) {
    if (type(k) != (step.op == Op::select && k == 0 ? PixelType::boolean : step.type)) return false;
  }
  return true;
}

using Inputs = std::span<const std::shared_ptr<const Node>>;

void check_program(const expr::Program& program, Inputs inputs) {
  for (std::int64_t at = 0; at < std::ssize(program.code); ++at) {
    const expr::Instruction& step = program.code[at];
    for (int k = 0; k < operand_count(step.op); ++k) {
      require(step.operands[k] >= 0 && step.operands[k] < at, "an operand is missing");
    }
    require(has_right_types(program, step), "an operand has the wrong type");
    require(step.op != Op::index || step.immediate < kAxisCount, "an axis is unknown");
    require(step.op != Op::input ||
                (step.immediate < inputs.size() && inputs[step.immediate]->info.type == step.type),
            "an input is missing");
  }
  const auto exists = [&](std::int32_t at) { return at >= 0 && at < std::ssize(program.code); };
  require(!program.outputs.empty() && std::ranges::all_of(program.outputs, exists),
          "an output is missing");
}

bool fits(const pattern::Stencil& stencil, const Apply& apply, const ImageInfo& info) {
  return stencil.steps >= 1 && apply.program.type() == info.type;
}

bool fits(const pattern::Lines& lines, const Apply& apply, const ImageInfo& info) {
  const auto is_whole = [&](const pattern::Window& window) {
    const bool has_weights = lines.kind == pattern::Lines::Kind::correlate && window.active();
    return window.radius >= 0 &&
           (!has_weights || std::ssize(window.weights) - 1 - window.radius == window.radius);
  };
  return lines.type == info.type && apply.program.type() == info.type && lines.terms.size() == 1 &&
         std::ranges::all_of(lines.terms[0], is_whole);
}

bool fits(const pattern::Rank& rank, const Apply& apply, const ImageInfo& info) {
  double count = 1;
  for (const std::int64_t radius : rank.radius) count *= 2 * static_cast<double>(radius) + 1;
  if (!rank.footprint.empty()) {
    if (static_cast<double>(rank.footprint.size()) != count) return false;
    count -= static_cast<double>(std::ranges::count(rank.footprint, 0));
  }
  return rank.type == info.type && apply.program.type() == info.type &&
         std::ranges::min(rank.radius) >= 0 && rank.rank >= 0 &&
         static_cast<double>(rank.rank) < count;
}

bool fits(const pattern::Scan& /*scan*/, const Apply& apply, const ImageInfo& info) {
  return info.type == PixelType::int64 && apply.program.type() == info.type;
}

bool is_table(const ImageInfo& info, const Shape& domain, Axes over, std::int64_t results) {
  Shape shape{1, 1, 1, results, 1};
  for (const Axis axis : {kT, kZ, kC}) shape[axis] = over.has(axis) ? 1 : domain[axis];
  return info.type == PixelType::int64 && info.shape == shape && sample_count(domain) > 0;
}

bool fits(const pattern::Fold& fold, const Apply& apply, const ImageInfo& info) {
  return fold.kinds.size() == apply.program.outputs.size() &&
         is_table(info, apply.domain, fold.over, std::ssize(fold.kinds));
}

bool fits(const pattern::Histogram& histogram, const Apply& apply, const ImageInfo& info) {
  return is_table(info, apply.domain, histogram.over, histogram.bins);
}

void check_shape(const Shape& shape) {
  require(std::ranges::min(shape) >= 0, "a length is negative");
  checked_bytes(PixelType::uint8, shape);
}

void check_recipe(const std::monostate& /*leaf*/, const ImageInfo& /*info*/,
                  const Node::Inputs& inputs) {
  require(inputs.empty(), "a leaf has inputs");
}

void check_recipe(const graph::View& view, const ImageInfo& info, const Node::Inputs& inputs) {
  require(inputs.size() == 1 && inputs[0]->info.type == info.type &&
              std::ranges::is_permutation(view.from, kAllAxes),
          "a view does not fit its input");
  for (const Axis axis : kAllAxes) {
    const auto first = static_cast<long double>(view.start[axis]);
    const long double last =
        first + static_cast<long double>(info.shape[axis] - 1) * view.step[axis];
    require(sample_count(info.shape) == 0 ||
                (std::min(first, last) >= 0 &&
                 std::max(first, last) < inputs[0]->info.shape[view.from[axis]]),
            "a view passes the edge");
  }
}

void check_recipe(const Apply& apply, const ImageInfo& info, const Node::Inputs& inputs) {
  check_shape(apply.domain);
  require(apply.tables <= (pattern::operator_of(apply.pattern) != nullptr ? inputs.size() : 0),
          "a table is missing");
  const Inputs loaded = std::span(inputs).first(inputs.size() - apply.tables);
  check_program(apply.program, loaded);
  for (const auto& input : loaded) {
    for (const Axis axis : kAllAxes) {
      const std::int64_t length = input->info.shape[axis];
      require(length == 1 || length == apply.domain[axis], "an input has the wrong shape");
    }
  }
  std::vector<ImageInfo> tables;
  for (const auto& table : std::span(inputs).last(apply.tables)) tables.push_back(table->info);
  const auto fits_image = [&]<class Pattern>(const Pattern& one) {
    if constexpr (std::is_same_v<Pattern, pattern::SharedOperator>) {
      return one->fits(apply.program, apply.domain, tables, info);
    } else {
      return (is_reduction(apply.pattern) || apply.domain == info.shape) && fits(one, apply, info);
    }
  };
  require(std::visit(fits_image, apply.pattern), "a pattern does not fit its image");
}

void check_recipe(const KernelOutput& output, const ImageInfo& info, const Node::Inputs& inputs) {
  require(output.call && output.call->code, "a kernel is missing");
  const KernelCall& call = *output.call;
  const auto& parameters = call.code->parameters;
  const auto scalars =
      std::ranges::count(parameters, KernelParameter::Role::scalar, &KernelParameter::role);
  require(std::ranges::count_if(parameters, &KernelParameter::is_input) == std::ssize(inputs) &&
              std::ranges::count_if(parameters, &KernelParameter::is_output) ==
                  std::ssize(call.outputs) &&
              scalars == std::ssize(call.scalars) && output.number >= 0 &&
              output.number < std::ssize(call.outputs) &&
              call.outputs[output.number].shape == info.shape &&
              call.outputs[output.number].type == info.type,
          "a kernel does not fit its images");
}

}  // namespace

void require(bool holds, std::string_view fault) {
  if (holds) return;
  throw ValueError(
      fmt::format("the saved image is damaged or from a later version of Voxmill: {}", fault));
}

void check(const ImageInfo& info, const Node::Recipe& recipe, const Node::Inputs& inputs) {
  check_shape(info.shape);
  std::visit([&](const auto& one) { check_recipe(one, info, inputs); }, recipe);
}

}  // namespace voxmill::io::serial
