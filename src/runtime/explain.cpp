// A plan in words.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "graph/traits.hpp"
#include "runtime/background.hpp"
#include "runtime/kernels.hpp"
#include "runtime/outputs.hpp"
#include "runtime/schedule.hpp"
#include "runtime/settings.hpp"
#include "runtime/transfer.hpp"

namespace voxmill::runtime {

std::string describe_pattern(const Pass& pass) {
  if (const pattern::Operator* given = pattern::operator_of(pass.pattern)) return given->describe();
  if (const auto* lines = std::get_if<pattern::Lines>(&pass.pattern)) {
    const bool correlates = lines->kind == pattern::Lines::Kind::correlate;
    return fmt::format(
        "line {}{}, {}", correlates ? "correlation" : "maximum",
        lines->terms.size() > 1 ? fmt::format(" of {} terms", lines->terms.size()) : "",
        pattern::describe_reach(lines->reach()));
  }
  if (const auto* rank = std::get_if<pattern::Rank>(&pass.pattern)) {
    return fmt::format("rank {}, {}", rank->rank, pattern::describe_reach(rank->radius));
  }
  if (const auto* histogram = std::get_if<pattern::Histogram>(&pass.pattern)) {
    return fmt::format("histogram of {} bins", histogram->bins);
  }
  if (std::holds_alternative<pattern::Fold>(pass.pattern)) return "reduce";
  if (std::holds_alternative<pattern::Scan>(pass.pattern)) return "scan";
  const Index reach = pass.load.program.reach();
  const int steps = std::get<pattern::Stencil>(pass.pattern).steps;
  return (reach == Index{} ? "map" : "stencil, " + pattern::describe_reach(reach)) +
         (steps > 1 ? fmt::format(", {} steps", steps) : "");
}

namespace {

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

std::string describe_stage(const Stage& stage) {
  const Vertex& vertex = stage.vertex;
  if (vertex.pixels) return "pixels on " + to_text(vertex.pixels->place);
  if (dynamic_cast<const Held*>(vertex.source.get()) != nullptr) return "a stored result";
  if (vertex.source)
    return vertex.info().name.empty() ? "read" : fmt::format("read \"{}\"", vertex.info().name);
  if (const KernelOutput* kernel = vertex.kernel()) {
    const KernelCall& call = *kernel->call;
    return fmt::format("kernel {}, {}{}", call.code->name,
                       call.halo ? pattern::describe_reach(*call.halo) : "global",
                       call.outputs.size() > 1 ? fmt::format(", output {}", kernel->number) : "");
  }
  return stage.is_alias ? "view" : describe_pass(*stage.pass);
}

std::string counted(std::int64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string describe_memory(const Sweep& sweep) {
  const Demand& demand = sweep.tiling.demand;
  int lanes = 0;
  int device_lanes = 0;
  for (const Crew& crew : sweep.crews) {
    lanes += crew.lanes;
    if (!crew.device->place().is_host()) device_lanes = std::max(device_lanes, crew.lanes);
  }
  std::string text = "  tiles: 1\n";
  if (sweep.tiling.count > 1) {
    const Target& first = sweep.targets[0];
    Axes axes = first.wanted.is_partial ? Axes{} : first.image.axes();
    for (const Axis axis : kAllAxes)
      axes.set(axis, axes.has(axis) || sweep.search.region.shape[axis] > 1);
    text = fmt::format("  tiles: {} of {}, {} at a time; halos add {:.0f}% to the work\n",
                       sweep.tiling.count, to_text(sweep.tiling.tile, axes), lanes,
                       std::max(sweep.tiling.redundancy - 1, 0.0) * 100);
  }
  text += fmt::format("  transfers: {} up, {} down\n  peak memory: {} on the host",
                      bytes_text(demand.uploaded), bytes_text(demand.downloaded),
                      bytes_text(demand.peak.host * lanes));
  if (sweep.cached_bytes > 0)
    text += fmt::format(" and up to {} of decoded chunks", bytes_text(sweep.cached_bytes));
  if (device_lanes > 0)
    text += fmt::format(", {} on a device", bytes_text(demand.peak.device * device_lanes));
  return text + "\n";
}

std::string describe_sweep(const Sweep& sweep) {
  const Plan& plan = sweep.crews[0].plan;
  const Regions regions = find_regions(plan, sweep.wanted());
  std::string text;
  int passes = 0;
  for (std::size_t number = 0; number < plan.stages.size(); ++number) {
    const Stage& stage = plan.stages[number];
    if (!regions[number].box) continue;
    if ((stage.pass && !stage.is_alias) || launches(stage, regions[number])) ++passes;
    const ImageInfo& info = stage.vertex.info();
    text += fmt::format("  #{} {} {} = {}", number, to_text(regions[number].box->shape, info.axes),
                        name_of(info.type), describe_stage(stage));
    text +=
        stage.inputs.empty() ? "\n" : fmt::format("; from #{}\n", fmt::join(stage.inputs, ", #"));
  }
  const Outlet* last = nullptr;
  for (const Target& target : sweep.targets) {
    const bool is_repeated = target.outlet.get() == std::exchange(last, target.outlet.get());
    if (const std::string more = target.outlet->describe(); !more.empty() && !is_repeated)
      text += fmt::format("  then {}\n", more);
  }
  std::vector<std::string> devices;
  devices.reserve(sweep.crews.size());
  for (const Crew& crew : sweep.crews) devices.push_back(to_text(crew.device->place()));
  return fmt::format("{} on {}\n{}{}", counted(passes, "pass", "passes"), fmt::join(devices, ","),
                     text, describe_memory(sweep));
}

}  // namespace
}  // namespace voxmill::runtime

namespace voxmill {

std::string explain(std::span<const Output> outputs) {
  runtime::Walk graph = runtime::settled_walk(runtime::images_of(outputs));
  std::string text;
  runtime::run_job([&] {
    const runtime::Request request = runtime::request_for(graph, outputs, runtime::named_devices());
    const std::vector<runtime::Sweep> sweeps = runtime::schedule(std::move(graph), request);
    for (std::size_t k = 0; k < sweeps.size(); ++k) {
      if (sweeps.size() > 1) text += fmt::format("sweep {} of {}: ", k + 1, sweeps.size());
      text += runtime::describe_sweep(sweeps[k]);
    }
  });
  return text;
}

std::string explain(std::span<const Image> images) { return explain(runtime::kept(images)); }

std::string explain(const Image& image) { return explain(std::span(&image, 1)); }

}  // namespace voxmill
