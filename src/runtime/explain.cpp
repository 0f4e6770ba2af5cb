// A plan in words.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "runtime/choice.hpp"
#include "runtime/execute.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill {
namespace {

std::string radii(const Index& reach) {
  std::vector<std::string> parts;
  for (const Axis axis : kAllAxes) {
    if (reach[axis] > 0) parts.push_back(fmt::format("{}={}", kAxisLetters[axis], reach[axis]));
  }
  return parts.empty() ? "radius 0" : fmt::format("radius {}", fmt::join(parts, " "));
}

std::string describe_pattern(const Pass& pass) {
  if (const auto* lines = std::get_if<pattern::Lines>(&pass.pattern)) {
    const bool correlates = lines->kind == pattern::Lines::Kind::correlate;
    return fmt::format(
        "line {}{}, {}", correlates ? "correlation" : "maximum",
        lines->terms.size() > 1 ? fmt::format(" of {} terms", lines->terms.size()) : "",
        radii(lines->reach()));
  }
  if (const auto* rank = std::get_if<pattern::Rank>(&pass.pattern)) {
    return fmt::format("rank {}, {}", rank->rank, radii(rank->radius));
  }
  if (const auto* histogram = std::get_if<pattern::Histogram>(&pass.pattern)) {
    return fmt::format("histogram of {} bins", histogram->bins);
  }
  if (std::holds_alternative<pattern::Fold>(pass.pattern)) return "reduce";
  if (std::holds_alternative<pattern::Scan>(pass.pattern)) return "scan";
  const Index reach = pass.load.program.reach();
  return reach == Index{} ? "map" : "stencil, " + radii(reach);
}

std::ptrdiff_t operations(const Hook& hook) {
  return std::ranges::count_if(hook.program.code, [](const expr::Instruction& instruction) {
    return expr::operand_count(instruction.op) > 0;
  });
}

std::string describe_pass(const Pass& pass) {
  std::vector<std::string> parts;
  if (operations(pass.load) > 0) parts.push_back(fmt::format("{} on load", operations(pass.load)));
  if (operations(pass.store) > 0)
    parts.push_back(fmt::format("{} on store", operations(pass.store)));
  if (parts.empty()) return describe_pattern(pass);
  return fmt::format("{}; operations: {}", describe_pattern(pass), fmt::join(parts, ", "));
}

std::string describe_stage(const runtime::Plan& plan, const runtime::Stage& stage) {
  const runtime::Vertex& vertex = stage.vertex;
  if (vertex.pixels) return "pixels on " + to_text(vertex.pixels->place);
  if (std::holds_alternative<Node::Reader>(vertex.node->recipe)) {
    return fmt::format("read \"{}\"", vertex.info().name);
  }
  return stage.pass && !is_alias(plan, stage) ? describe_pass(*stage.pass) : "view";
}

}  // namespace

std::string explain(std::span<const Image> images) {
  runtime::Walk graph = runtime::walk(images);
  const Device& device = runtime::choose_device(graph, Place{});
  const runtime::Plan plan = runtime::make_plan(std::move(graph), device);
  std::string text;
  int passes = 0;
  for (std::size_t number = 0; number < plan.stages.size(); ++number) {
    const runtime::Stage& stage = plan.stages[number];
    if (!stage.box) continue;
    passes += stage.pass && !is_alias(plan, stage) ? 1 : 0;
    const ImageInfo& info = stage.vertex.info();
    text += fmt::format("  #{} {} {} = {}", number, to_text(stage.box->shape, info.axes),
                        name_of(info.type), describe_stage(plan, stage));
    text +=
        stage.inputs.empty() ? "\n" : fmt::format("; from #{}\n", fmt::join(stage.inputs, ", #"));
  }
  return fmt::format("{} {} on {}\n{}", passes, passes == 1 ? "pass" : "passes",
                     to_text(device.place()), text);
}

std::string explain(std::span<const Output> outputs) {
  std::vector<Image> images;
  for (const Output& output : outputs) images.push_back(output.image);
  return explain(images);
}

std::string explain(const Image& image) { return explain(std::span(&image, 1)); }

}  // namespace voxmill
