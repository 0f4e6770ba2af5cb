// What does not fit in one piece is tiled. Reductions that need the whole image get sweeps of their
// own first, and a graph whose tiles would be mostly halo is cut in two at a store.
#include "runtime/scheduler.hpp"

#include <algorithm>
#include <utility>

#include "runtime/cuts.hpp"
#include "runtime/slabs.hpp"
#include "runtime/split.hpp"

namespace voxmill::runtime {
namespace {

// Past this many times the work, storing an image in between costs less.
constexpr double kMostRedundancy = 3;
constexpr int kMostWindows = 32;
// Operations a sample that are not done again after a reduction, with a store in memory and on
// disk.
constexpr double kWorthStoring = 20;
constexpr double kWorthSpilling = 200;

std::vector<std::vector<Target>> by_box(std::vector<Target> targets) {
  std::vector<std::vector<Target>> groups;
  for (Target& target : targets) {
    const auto group = std::ranges::find(groups, target.wanted.box,
                                         [](const auto& each) { return each[0].wanted.box; });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(std::move(target));
  }
  return groups;
}

}  // namespace

Node::Inputs inputs_of(const Plan& outline, const Stage& stage) {
  Node::Inputs inputs;
  for (const int input : stage.inputs) inputs.push_back(outline.stages[input].vertex.node);
  return inputs;
}

Scheduler::Stored Scheduler::stored(const Vertex& vertex, const Region& region) const {
  Box box = *region.box;
  for (const Axis axis : kAllAxes) {
    if (box.start[axis] >= 0 && box.end(axis) <= vertex.info().shape[axis]) continue;
    std::tie(box.start[axis], box.shape[axis]) = std::pair(0, vertex.info().shape[axis]);
  }
  const auto store = std::make_shared<Store>(vertex.info().type, box);
  const Target target = vertex.reduces()
                            ? Target{Image(vertex.node),
                                     {region.domain, true},
                                     to_table(vertex.node, store, request.keeps_tables)}
                            : Target{Image(vertex.node), {box}, to_store(store)};
  return {target, graph::sourced(vertex.info(), store)};
}

void Scheduler::add_stores(const std::vector<Stored>& stores) {
  std::vector<Target> targets;
  targets.reserve(stores.size());
  for (const Stored& each : stores) targets.push_back(each.target);
  for (const std::vector<Target>& group : by_box(std::move(targets))) {
    add_local(group);
    for (const auto& [target, reader] : stores) {
      if (target.wanted.box == group[0].wanted.box)
        substitutes[target.image.node()] = reader.node();
    }
  }
}

void Scheduler::add_all(const std::vector<Target>& targets) {
  const Walk graph = walk_of(targets);
  const std::vector<std::vector<Target>> groups = by_box(targets);
  if (std::ranges::any_of(graph.vertices, &Vertex::reduces)) {
    if (add_by_frames(graph, targets)) return;
    add_reductions(graph, targets);
  }
  for (const std::vector<Target>& group : groups) add_local(group);
}

bool Scheduler::add_by_frames(const Walk& graph, const std::vector<Target>& targets) {
  const auto needs_all = [](const Vertex& vertex) {
    return vertex.reduces() && sample_count(vertex.info().shape) == vertex.info().shape[kX];
  };
  if (std::ranges::any_of(graph.vertices, needs_all) || by_box(targets).size() > 1 ||
      sample_count(targets[0].wanted.box.shape) == 0)
    return false;
  Sweep sweep = shaper.tiled(graph, targets);
  if (!sweep.tiling.fits || sweep.tiling.redundancy > 1.5) return false;
  sweeps.push_back(std::move(sweep));
  return true;
}

void Scheduler::add_reductions(const Walk& graph, const std::vector<Target>& targets) {
  const Regions regions = find_regions(make_outline(graph), wanted_of(targets));
  const Levels levels(graph);
  std::unordered_map<const Node*, int> numbers;
  for (const Vertex& vertex : graph.vertices) numbers.emplace(vertex.node.get(), numbers.size());

  for (int level = 0; level < std::ssize(levels.reductions()); ++level) {
    std::vector<Stored> stores;
    std::vector<Image> tables;
    for (const int number : levels.reductions()[level]) {
      if (!regions[number].box) continue;
      stores.push_back(stored(graph.vertices[number], regions[number]));
      tables.push_back(stores.back().target.image);
    }
    if (stores.empty()) continue;

    // What is costly, and needed again afterwards, is stored on the way.
    const Box domain = stores[0].target.wanted.box;
    std::vector<int> members;
    std::vector<bool> in_sweep(graph.vertices.size());
    double operations = 0;
    for (const Stage& stage : make_outline(walk(tables, substitutes)).stages) {
      const auto number = numbers.find(stage.vertex.node.get());
      if (number == numbers.end() || stage.vertex.is_leaf()) continue;
      in_sweep[number->second] = true;
      if (stage.vertex.reduces()) continue;
      operations += stage.traits.operations;
      const std::optional<Box>& box = regions[number->second].box;
      if (box && (box == domain || sample_count(box->shape) > sample_count(domain.shape)))
        members.push_back(number->second);
    }
    for (const int number : members) {
      const Vertex& vertex = graph.vertices[number];
      const Box box = regions[number].box.value();
      const bool is_small =
          checked_bytes(vertex.info().type, box.shape) <= shaper.kept_memory() / 2;
      if (operations > (is_small ? kWorthStoring : kWorthSpilling) &&
          levels.is_read_later(number, level, in_sweep))
        stores.insert(box == domain ? stores.end() : stores.begin(),
                      stored(vertex, regions[number]));
    }
    add_stores(stores);
  }
}

// The targets share a box, and no reduction lies on the way to them.
void Scheduler::add_local(const std::vector<Target>& targets) {
  const Walk graph = walk_of(targets);
  if (sample_count(targets[0].wanted.box.shape) == 0)
    return sweeps.push_back(shaper.whole(graph, targets));
  const Plan outline = make_outline(graph);
  if (add_projections(outline, targets)) return;
  Sweep sweep = count_windows(outline) <= kMostWindows ? shaper.tiled(graph, targets) : Sweep{};
  const bool fits = sweep.tiling.fits;
  if (fits && sweep.tiling.redundancy <= kMostRedundancy) return sweeps.push_back(std::move(sweep));

  // The stores hold only what these targets need, so nothing else may read them.
  const Substitutes outer = substitutes;
  const auto count = std::ssize(sweeps);
  bool is_cut = false;
  try {
    is_cut = cut(outline, targets, sweep.tiling);
  } catch (const TooSmall&) {
    sweeps.erase(sweeps.begin() + count, sweeps.end());
  }
  substitutes = outer;
  if (!is_cut && !fits) throw TooSmall();
  if (!is_cut) sweeps.push_back(std::move(sweep));
}

// How much of its axis a projection takes in one sweep; nothing if tiles can take all of it.
std::optional<std::int64_t> Scheduler::slab_for(const Plan& outline, const Region& region,
                                                int number) {
  const Stage& stage = outline.stages[number];
  const std::optional<Axis> axis = slab_axis(stage.vertex);
  if (!axis || !region.box || sample_count(region.box->shape) == 0) return std::nullopt;
  const auto tiling_of = [&](const Vertex& vertex, const Box& box) {
    const std::vector targets{stored(vertex, {box}).target};
    return shaper.tiled(walk_of(targets), targets).tiling;
  };
  const Tiling across = tiling_of(stage.vertex, *region.box);
  const bool is_small =
      checked_bytes(stage.vertex.info().type, region.box->shape) <= shaper.kept_memory() / 3;
  if (across.fits && !(is_small && cuts_files_up(outline, *axis, region.box->shape, across.tile)))
    return std::nullopt;
  const int input = *std::ranges::max_element(
      stage.inputs, {}, [&](int each) { return outline.stages[each].shape()[*axis]; });
  const std::int64_t slab = tiling_of(outline.stages[input].vertex, region.domain).tile[*axis];
  return slab < region.domain.shape[*axis] ? std::optional(slab) : std::nullopt;
}

// Gives each slab of a projection a sweep, which goes on from the totals of the one before.
bool Scheduler::add_projections(const Plan& outline, const std::vector<Target>& targets) {
  const auto projects = [](const Stage& stage) { return slab_axis(stage.vertex).has_value(); };
  if (std::ranges::none_of(outline.stages, projects)) return false;
  const Regions regions = find_regions(outline, wanted_of(targets));
  for (int first = 0; first < std::ssize(regions); ++first) {
    const std::optional<std::int64_t> slab = slab_for(outline, regions[first], first);
    if (!slab) continue;
    Slabs slabs(outline, regions, first, *slab);
    while (slabs.has_more()) {
      std::vector<Target> parts;
      for (Image& totals : slabs.next()) {
        Stored part = stored({totals.node()}, regions[first]);
        parts.push_back(std::move(part.target));
        totals = part.reader;
      }
      add_local(parts);
    }
    const Substitutes results = slabs.results();
    substitutes.insert(results.begin(), results.end());
    add_local(targets);
    // Nothing else may read a store that holds only what these targets need.
    if (regions[first].box->shape != outline.stages[first].shape())
      for (const auto& [node, reader] : results) substitutes.erase(node);
    return true;
  }
  return false;
}

bool Scheduler::cut(const Plan& outline, const std::vector<Target>& targets, const Tiling& tried) {
  const Regions regions = find_regions(outline, wanted_of(targets));
  std::vector<int> vertices;
  const bool has_work = !std::ranges::all_of(
      outline.stages, [](const Stage& stage) { return stage.vertex.is_leaf(); });
  if (has_work && tried.fits && tried.demand.decoding > tried.demand.work / 2) {
    for (int number = 0; number < std::ssize(regions); ++number) {
      const Node::Reader& source = outline.stages[number].vertex.source;
      if (source && source->chunk() && regions[number].box) vertices.push_back(number);
    }
  }
  if (vertices.empty()) vertices = find_cut(outline, regions, tried.fits);
  std::vector<Stored> stores;
  stores.reserve(vertices.size());
  for (const int number : vertices)
    stores.push_back(stored(outline.stages[number].vertex, regions[number]));
  add_stores(stores);

  if (!stores.empty() || split_lines(outline)) {
    add_local(targets);
  } else if (!tried.fits && targets[0].outlet != targets.back().outlet) {
    for (const Target& target : targets) add_local({target});
  } else {
    return false;
  }
  return true;
}

// Makes two filters of one that works along several axes.
bool Scheduler::split_lines(const Plan& outline) {
  for (const Stage& stage : outline.stages) {
    if (!can_split(stage.vertex)) continue;
    substitutes[stage.vertex.node] =
        split_last_axis(*stage.vertex.node, inputs_of(outline, stage)).second;
    return true;
  }
  return false;
}

}  // namespace voxmill::runtime
