#include "io/parts.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "backends/cpu/cpu.hpp"
#include "core/grid.hpp"
#include "io/origin.hpp"
#include "runtime/blocks.hpp"
#include "runtime/outlets.hpp"
#include "runtime/regions.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill::io {
namespace {

using runtime::Vertex;
using runtime::Walk;

constexpr double kOperationsPerByteRead = 16;
// Parts seldom cut a shorter line, and would take less time over a smaller image than tasks do.
constexpr std::int64_t kLongLine = 32;
constexpr std::int64_t kSmallImage = 1 << 18;

runtime::Regions regions_of(const runtime::Plan& outline) {
  const runtime::Wanted all{{{}, outline.stages[outline.outputs[0]].shape()}};
  return runtime::find_regions(outline, {&all, 1});
}

/// A large table of many frames or channels is not gathered: each reader makes the rows it needs.
bool is_left_to_readers(const Shape& table) {
  return sample_count(table) > 1 << 22 && sample_count(table) / table[kX] >= 64;
}

/// A global operator has tasks of its own, unless its frames are many and small.
bool has_blocks(const Vertex& vertex) {
  if (runtime::global_of(vertex) == nullptr) return false;
  const std::int64_t frame = sample_count(runtime::global_of(vertex)->frame_shape());
  return frame > kSmallImage || sample_count(vertex.info().shape) <= 256 * frame;
}

/// Along an axis of length 1, which repeats, the box may lie anywhere.
Image crop(const Image& image, Box box) {
  ImageInfo info = image.info();
  for (const Axis axis : kAllAxes) {
    if (info.shape[axis] == 1) box.start[axis] = 0;
    if (info.shape[axis] != 1) info.shape[axis] = box.shape[axis];
  }
  return graph::viewed(std::move(info), image, {.start = box.start});
}

/// The program for a domain that begins at `start` of the one that it was written for.
expr::Program moved_to(const expr::Program& program, const Index& start) {
  using expr::Op;
  expr::Program moved;
  std::vector<std::int32_t> positions;
  for (expr::Instruction step : program.code) {
    for (int k = 0; k < operand_count(step.op); ++k) step.operands[k] = positions[step.operands[k]];
    const auto at = static_cast<std::int32_t>(moved.code.size());
    moved.code.push_back(step);
    if (step.op == Op::index) {
      const auto first = static_cast<std::uint64_t>(start[step.immediate]);
      moved.code.push_back({.op = Op::parameter, .type = step.type, .immediate = first});
      moved.code.push_back({.op = Op::add, .type = step.type, .operands = {at, at + 1}});
    }
    positions.push_back(static_cast<std::int32_t>(moved.code.size()) - 1);
  }
  for (const std::int32_t output : program.outputs) moved.outputs.push_back(positions[output]);
  return moved;
}

Image partial_table(const Node& reduction, const Box& box) {
  const auto& whole = std::get<Apply>(reduction.recipe);
  ImageInfo info = reduction.info;
  info.shape = runtime::table_box(info.shape, box).shape;
  Node::State state = reduction.state();
  for (auto& input : state.inputs) input = crop(Image(input), box).node();
  return Image(std::make_shared<const Node>(
      std::move(info), Apply{whole.pattern, moved_to(whole.program, box.start), box.shape},
      std::move(state)));
}

/// New nodes, since the graph's own may be in use, or may have kept their pixels since the walk.
Image rebuilt(const Walk& graph, int last, const std::map<int, Image>& known) {
  std::vector<bool> is_needed(last + 1);
  is_needed[last] = true;
  for (int number = last; number >= 0; --number) {
    if (!is_needed[number] || known.contains(number)) continue;
    for (const int input : graph.vertices[number].inputs) is_needed[input] = true;
  }
  Node::Inputs nodes(last + 1);
  for (int number = 0; number <= last; ++number) {
    const Vertex& vertex = graph.vertices[number];
    if (!is_needed[number]) continue;
    if (const auto found = known.find(number); found != known.end()) {
      nodes[number] = runtime::global_of(vertex) != nullptr || !spanned_by(vertex).empty()
                          ? found->second.node()
                          : graph::stored(vertex.info(), read_pixels(found->second)).node();
    } else if (vertex.is_leaf()) {
      nodes[number] = vertex.node;
    } else {
      Node::State state;
      for (const int input : vertex.inputs) state.inputs.push_back(nodes[input]);
      nodes[number] =
          std::make_shared<const Node>(vertex.info(), vertex.node->recipe, std::move(state));
    }
  }
  return Image(nodes[last]);
}

}  // namespace

Axes spanned_by(const Vertex& vertex) {
  const Apply* apply = vertex.apply();
  const pattern::Operator* given = apply != nullptr ? operator_of(apply->pattern) : nullptr;
  if (given == nullptr || runtime::global_of(vertex) != nullptr ||
      apply->domain != vertex.info().shape || sample_count(apply->domain) <= kSmallImage)
    return {};
  const Axes whole = given->traits().whole;
  const auto is_long = [&](Axis axis) { return apply->domain[axis] >= kLongLine; };
  return std::ranges::any_of(whole.list(), is_long) ? whole : Axes{};
}

std::vector<Global> globals_of(const Walk& graph) {
  const runtime::Regions regions = regions_of(runtime::make_outline(graph));
  std::vector<Global> globals;
  std::vector<std::set<int>> nearest(graph.vertices.size());
  for (int number = 0; number < std::ssize(nearest); ++number) {
    const Vertex& vertex = graph.vertices[number];
    std::set<int>& own = nearest[number];
    for (const int input : vertex.inputs) own.insert(nearest[input].begin(), nearest[input].end());
    const std::vector<int> needs(own.begin(), own.end());
    const runtime::Region& region = regions[number];
    if (vertex.reduces() && sample_count(region.domain.shape) > 0 &&
        !is_left_to_readers(region.box->shape)) {
      globals.push_back({number, needs, region.domain, true});
    } else if (has_blocks(vertex) && sample_count(region.domain.shape) > 0) {
      globals.push_back({number, needs, region.domain});
    } else if (!spanned_by(vertex).empty() && region.box && sample_count(region.box->shape) > 0) {
      globals.push_back({number, needs, *region.box});
    } else if (vertex.is_global() && region.box && sample_count(region.box->shape) > 0) {
      globals.push_back({number, needs, {{}, vertex.info().shape}});
    } else {
      continue;
    }
    own = {number};
  }
  const int output = graph.outputs[0];
  globals.push_back({output,
                     {nearest[output].begin(), nearest[output].end()},
                     {{}, graph.vertices[output].info().shape}});
  return globals;
}

Image part_of(const Walk& graph, int number, const Box& box, const std::map<int, Image>& known) {
  const Vertex& vertex = graph.vertices.at(number);
  const Image whole = rebuilt(graph, number, known);
  if (vertex.reduces() && !known.contains(number)) return partial_table(*whole.node(), box);
  return crop(whole, box);
}

std::vector<Buffer> loaded_in(const Walk& graph, int number, const Box& box,
                              const std::map<int, Image>& known) {
  const Image whole = rebuilt(graph, number, known);
  std::vector<Output> values;
  for (const Image& value : runtime::loaded_by(*whole.node(), whole.node()->state().inputs))
    values.push_back({crop(value, box)});
  if (values.size() > 1) compute_into(values);
  std::vector<Buffer> loaded;
  loaded.reserve(values.size());
  for (const Output& value : values) loaded.push_back(read_pixels(value.image));
  return loaded;
}

std::pair<Box, Buffer> merge_tables(const Vertex& reduction,
                                    std::vector<std::pair<Box, Buffer>> tables) {
  Box all = tables.at(0).first;
  for (const auto& [box, table] : tables) all = bounds(all, box);
  const auto store = std::make_shared<runtime::Store>(reduction.info().type, all);
  const std::shared_ptr<runtime::Outlet> outlet = runtime::to_table(reduction.node, store, false);
  outlet->begin(all.shape);
  for (auto& [box, table] : tables) outlet->take(cpu::device(), box, {std::move(table)});
  return {all, store->read(all)};
}

std::map<int, Box> boxes_needed(const Walk& graph, int number, const Box& box,
                                const std::vector<int>& known) {
  Walk part{graph.vertices, {number}};
  for (const int each : known) part.vertices.at(each).inputs.clear();
  Vertex& vertex = part.vertices.at(number);
  const bool is_known = std::ranges::count(known, number) > 0;
  if (has_blocks(vertex) && !is_known) {
    Apply load = *vertex.apply();
    load.pattern = pattern::Stencil{};
    vertex.node = std::make_shared<const Node>(vertex.info(), std::move(load), Node::State{});
  }
  const runtime::Wanted wanted{box, vertex.reduces() && !is_known};
  const runtime::Regions regions = runtime::find_regions(runtime::make_outline(part), {&wanted, 1});
  std::map<int, Box> boxes;
  for (const int each : known) {
    if (const std::optional<Box>& needed = regions[each].box) boxes[each] = *needed;
  }
  return boxes;
}

double cost_of(const Walk& graph) {
  const runtime::Plan outline = runtime::make_outline(graph);
  const runtime::Regions regions = regions_of(outline);
  auto cost = static_cast<double>(sample_count(graph.vertices[graph.outputs[0]].info().shape));
  for (std::size_t number = 0; number < regions.size(); ++number) {
    const runtime::Stage& stage = outline.stages[number];
    const std::optional<Box>& box = regions[number].box;
    if (!box) continue;
    if (stage.vertex.kernel() != nullptr) return HUGE_VAL;  // A user's code may do anything.
    cost +=
        stage.traits.operations * static_cast<double>(sample_count(regions[number].domain.shape));
    const graph::Source* source = stage.vertex.source.get();
    if (source == nullptr) continue;
    const auto* file = dynamic_cast<const FileSource*>(source);
    const Shape read = file != nullptr && file->is_decoded_whole()
                           ? stage.shape()
                           : rounded_out(overlap(*box, {{}, stage.shape()}),
                                         source->chunk().value_or(kOneSample), stage.shape())
                                 .shape;
    cost += kOperationsPerByteRead * static_cast<double>(sample_count(read)) *
            size_of(stage.vertex.info().type);
  }
  return cost;
}

}  // namespace voxmill::io
