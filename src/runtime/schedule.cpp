// What does not fit in one piece is tiled. Reductions that need the whole image get sweeps of their
// own first, as do global kernels and operators, and a graph whose tiles would be mostly halo is
// cut in two at a store.
#include "runtime/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/job.hpp"
#include "runtime/block_store.hpp"
#include "runtime/budget.hpp"
#include "runtime/cuts.hpp"
#include "runtime/slabs.hpp"
#include "runtime/split.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/runtime/settings.hpp"

namespace voxmill::runtime {
namespace {

// Past this many times the work, storing an image in between costs less.
constexpr double kMostRedundancy = 3;
constexpr int kMostWindows = 32;
constexpr std::int64_t kLeastBlock = 64;
// Operations a sample that are not done again after a reduction, with a store in memory and on
// disk.
constexpr double kWorthStoring = 20;
constexpr double kWorthSpilling = 200;

struct TooSmall {
  std::string what = "one tile";
};

std::vector<std::vector<Target>> by_box(std::vector<Target> targets) {
  std::vector<std::vector<Target>> groups;
  for (Target& target : targets) {
    const auto group = std::ranges::find(groups, target.wanted.box,
                                         [](const auto& each) { return each[0].wanted.box; });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(std::move(target));
  }
  return groups;
}

Node::Inputs inputs_of(const Plan& outline, const Stage& stage) {
  Node::Inputs inputs;
  for (const int input : stage.inputs) inputs.push_back(outline.stages[input].vertex.node);
  return inputs;
}

class Scheduler {
 public:
  explicit Scheduler(const Request& request)
      : request_(request), shaper_(request), substitutes_(request.substitutes) {}

  std::vector<Sweep> run(Walk graph) && {
    const bool has_global = std::ranges::any_of(graph.vertices, [](const Vertex& vertex) {
      return vertex.is_global() || global_of(vertex) != nullptr;
    });
    Sweep whole = shaper_.whole(std::move(graph), request_.targets);
    const bool fits = whole.tiling.fits;
    if (!fits || (!has_global && shaper_.prefers_tiles(whole))) {
      try {
        if (!has_global || !add_by_frames()) {
          if (has_global) add_globals();
          add_all(request_.targets);
        }
      } catch (const TooSmall&) {
        if (!fits) throw;
        sweeps_.clear();
      }
    }
    const auto is_one_tile = [](const Sweep& sweep) { return sweep.tiling.count == 1; };
    if (fits && std::ranges::all_of(sweeps_, is_one_tile)) {
      sweeps_.clear();
      if (has_global && request_.keeps_tables) keep_globals(whole);
      sweeps_.push_back(std::move(whole));
    }
    return std::move(sweeps_);
  }

 private:
  /// A target that fills a store, and the node that reads it.
  struct Stored {
    Target target;
    Image reader;
  };

  Walk walk_of(std::span<const Target> targets) const {
    return walk(images_of(targets), substitutes_);
  }

  Stored stored(const Vertex& vertex, const Region& region) const {
    Box box = *region.box;
    for (const Axis axis : kAllAxes) {
      if (box.start[axis] >= 0 && box.end(axis) <= vertex.info().shape[axis]) continue;
      std::tie(box.start[axis], box.shape[axis]) = std::pair(0, vertex.info().shape[axis]);
    }
    const auto store = std::make_shared<Store>(vertex.info().type, box);
    const Target target = vertex.reduces()
                              ? Target{Image(vertex.node),
                                       {region.domain, true},
                                       to_table(vertex.node, store, request_.keeps_tables)}
                              : Target{Image(vertex.node), {box}, to_store(store)};
    return {target, graph::sourced(vertex.info(), store)};
  }

  void add_stores(const std::vector<Stored>& stores) {
    std::vector<Target> targets;
    targets.reserve(stores.size());
    for (const Stored& each : stores) targets.push_back(each.target);
    for (const std::vector<Target>& group : by_box(std::move(targets))) {
      add_local(group);
      for (const auto& [target, reader] : stores) {
        if (target.wanted.box == group[0].wanted.box)
          substitutes_[target.image.node()] = reader.node();
      }
    }
  }

  // A global operator's node keeps what was made of all its domain, where there is room.
  void keep_globals(Sweep& whole) {
    const Plan& plan = whole.crews[0].plan;
    std::vector<Target> targets = whole.targets;
    for (int number = 0; number < std::ssize(plan.stages); ++number) {
      const Stage& stage = plan.stages[number];
      const Box all{{}, stage.shape()};
      if (global_of(stage.vertex) == nullptr || whole.regions[number].domain != all ||
          std::ranges::count(plan.outputs, number) > 0)
        continue;
      const Image image(stage.vertex.node);
      const std::shared_ptr<Outlet> outlet = to_keep(image, whole.crews[0].device->place());
      if (outlet->delivery().is_result) targets.push_back({image, {all}, outlet});
    }
    if (targets.size() == whole.targets.size()) return;
    Sweep keeping = shaper_.whole(walk(images_of(targets), request_.substitutes), targets);
    if (keeping.tiling.fits) whole = std::move(keeping);
  }

  // Global operators can stay inside the tiles, if these take whole frames.
  bool add_by_frames() {
    const Walk graph = walk_of(request_.targets);
    const auto needs_all = [](const Vertex& vertex) {
      return vertex.is_global() || (global_of(vertex) != nullptr &&
                                    global_of(vertex)->frame_shape() == vertex.info().shape);
    };
    return std::ranges::none_of(graph.vertices, needs_all) &&
           by_box(request_.targets).size() == 1 && add_with_reductions(graph, request_.targets);
  }

  // Sweeps what a global operator takes in into a store of blocks, which are as large as will fit.
  void add_blocks(const Plan& outline, const Stage& stage, const Box& domain) {
    const Vertex& vertex = stage.vertex;
    const Image loaded = loaded_by(*vertex.node, inputs_of(outline, stage));
    const Substitutes outer = substitutes_;
    const auto count = std::ssize(sweeps_);
    for (std::int64_t samples = block_samples();; samples /= 8) {
      const auto store = std::make_shared<BlockStore>(
          Blocks(*vertex.node, domain, block_within(global_of(vertex)->frame_shape(), samples)));
      try {
        add_all({{loaded, {domain}, to_blocks(vertex.node, store, request_.keeps_tables)}});
      } catch (const TooSmall&) {
        if (samples <= kLeastBlock) throw;
        sweeps_.erase(sweeps_.begin() + count, sweeps_.end());
        substitutes_ = outer;
        continue;
      }
      forget_partial_stores();
      substitutes_[vertex.node] = graph::sourced(vertex.info(), store).node();
      return;
    }
  }

  // They hold only what the sweeps so far needed.
  void forget_partial_stores() {
    std::erase_if(substitutes_, [](const auto& entry) {
      const auto store = std::dynamic_pointer_cast<const Store>(entry.second->state().source);
      return store && store->box().shape != entry.first->info.shape;
    });
  }

  // Gives each global kernel a sweep in one piece, into stores, and each global operator its
  // blocks.
  void add_globals() {
    const Plan outline = make_outline(walk_of(request_.targets));
    const Regions regions = find_regions(outline, wanted_of(request_.targets));
    const auto store_whole = [&](std::span<const int> numbers, const auto& add) {
      std::vector<Target> targets;
      Substitutes readers;
      for (const int number : numbers) {
        const Vertex& vertex = outline.stages[number].vertex;
        if (vertex.is_leaf() || substitutes_.contains(vertex.node) || readers.contains(vertex.node))
          continue;
        const auto store =
            std::make_shared<Store>(vertex.info().type, Box{{}, vertex.info().shape});
        targets.push_back({Image(vertex.node), {store->box()}, to_store(store)});
        readers[vertex.node] = graph::sourced(vertex.info(), store).node();
      }
      if (!targets.empty() && !add(targets)) return false;
      for (const auto& [node, reader] : readers) substitutes_[node] = reader;
      return true;
    };
    const auto in_one_piece = [&](const std::vector<Target>& targets) {
      Sweep sweep = shaper_.whole(walk_of(targets), targets);
      const bool fits = sweep.tiling.fits;
      if (fits) sweeps_.push_back(std::move(sweep));
      return fits;
    };
    const auto in_tiles = [&](const std::vector<Target>& targets) {
      add_all(targets);
      forget_partial_stores();
      return true;
    };
    for (std::size_t number = 0; number < regions.size(); ++number) {
      const Stage& stage = outline.stages[number];
      const std::vector<int>& outputs = regions[number].launched;
      if (global_of(stage.vertex) != nullptr && sample_count(regions[number].domain.shape) > 0)
        add_blocks(outline, stage, regions[number].domain);
      if (!stage.vertex.is_global() || store_whole(outputs, in_one_piece)) continue;
      store_whole(stage.inputs, in_tiles);
      if (!store_whole(outputs, in_one_piece))
        throw TooSmall{"the global kernel " + stage.vertex.kernel()->call->code->name};
    }
  }

  void add_all(const std::vector<Target>& targets) {
    const Walk graph = walk_of(targets);
    const std::vector<std::vector<Target>> groups = by_box(targets);
    if (std::ranges::any_of(graph.vertices, &Vertex::reduces)) {
      if (groups.size() == 1 && add_with_reductions(graph, targets)) return;
      add_reductions(graph, targets);
    }
    for (const std::vector<Target>& group : groups) add_local(group);
  }

  // Reductions of each frame or channel can stay inside the tiles, if these take whole ones.
  bool add_with_reductions(const Walk& graph, const std::vector<Target>& targets) {
    const auto needs_all = [](const Vertex& vertex) {
      return vertex.reduces() && sample_count(vertex.info().shape) == vertex.info().shape[kX];
    };
    if (std::ranges::any_of(graph.vertices, needs_all) ||
        sample_count(targets[0].wanted.box.shape) == 0)
      return false;
    Sweep sweep = shaper_.tiled(graph, targets);
    if (!sweep.tiling.fits || sweep.tiling.redundancy > 1.5) return false;
    sweeps_.push_back(std::move(sweep));
    return true;
  }

  void add_reductions(const Walk& graph, const std::vector<Target>& targets) {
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
      for (const Stage& stage : make_outline(walk(tables, substitutes_)).stages) {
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
            checked_bytes(vertex.info().type, box.shape) <= shaper_.kept_memory() / 2;
        if (operations > (is_small ? kWorthStoring : kWorthSpilling) &&
            levels.is_read_later(number, level, in_sweep))
          stores.insert(box == domain ? stores.end() : stores.begin(),
                        stored(vertex, regions[number]));
      }
      add_stores(stores);
    }
  }

  // The targets share a box, and no reduction lies on the way to them.
  void add_local(const std::vector<Target>& targets) {
    const Walk graph = walk_of(targets);
    if (sample_count(targets[0].wanted.box.shape) == 0)
      return sweeps_.push_back(shaper_.whole(graph, targets));
    const Plan outline = make_outline(graph);
    if (add_projections(outline, targets)) return;
    Sweep sweep = count_windows(outline) <= kMostWindows ? shaper_.tiled(graph, targets) : Sweep{};
    const bool fits = sweep.tiling.fits;
    if (fits && sweep.tiling.redundancy <= kMostRedundancy)
      return sweeps_.push_back(std::move(sweep));

    // The stores hold only what these targets need, so nothing else may read them.
    const Substitutes outer = substitutes_;
    const auto count = std::ssize(sweeps_);
    bool is_cut = false;
    try {
      is_cut = cut(outline, targets, sweep.tiling);
    } catch (const TooSmall&) {
      sweeps_.erase(sweeps_.begin() + count, sweeps_.end());
    }
    substitutes_ = outer;
    if (!is_cut && !fits) throw TooSmall();
    if (!is_cut) sweeps_.push_back(std::move(sweep));
  }

  // How much of its axis a projection takes in one sweep; nothing if tiles can take all of it.
  std::optional<std::int64_t> slab_for(const Plan& outline, const Region& region, int number) {
    const Stage& stage = outline.stages[number];
    const std::optional<Axis> axis = slab_axis(stage.vertex);
    if (!axis || !region.box || sample_count(region.box->shape) == 0) return std::nullopt;
    const auto tiling_of = [&](const Vertex& vertex, const Box& box) {
      const std::vector targets{stored(vertex, {box}).target};
      return shaper_.tiled(walk_of(targets), targets).tiling;
    };
    const Tiling across = tiling_of(stage.vertex, *region.box);
    const bool is_small =
        checked_bytes(stage.vertex.info().type, region.box->shape) <= shaper_.kept_memory() / 3;
    if (across.fits && !(is_small && cuts_files_up(outline, *axis, region.box->shape, across.tile)))
      return std::nullopt;
    const int input = *std::ranges::max_element(
        stage.inputs, {}, [&](int each) { return outline.stages[each].shape()[*axis]; });
    const std::int64_t slab = tiling_of(outline.stages[input].vertex, region.domain).tile[*axis];
    return slab < region.domain.shape[*axis] ? std::optional(slab) : std::nullopt;
  }

  // Gives each slab of a projection a sweep, which goes on from the totals of the one before.
  bool add_projections(const Plan& outline, const std::vector<Target>& targets) {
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
      substitutes_.insert(results.begin(), results.end());
      add_local(targets);
      // Nothing else may read a store that holds only what these targets need.
      if (regions[first].box->shape != outline.stages[first].shape())
        for (const auto& [node, reader] : results) substitutes_.erase(node);
      return true;
    }
    return false;
  }

  bool cut(const Plan& outline, const std::vector<Target>& targets, const Tiling& tried) {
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
    } else if (!tried.fits && targets.size() > 1) {
      for (const Target& target : targets) add_local({target});
    } else {
      return false;
    }
    return true;
  }

  // Makes two filters of one that works along several axes.
  bool split_lines(const Plan& outline) {
    for (const Stage& stage : outline.stages) {
      if (!can_split(stage.vertex)) continue;
      substitutes_[stage.vertex.node] =
          split_last_axis(*stage.vertex.node, inputs_of(outline, stage)).second;
      return true;
    }
    return false;
  }

  const Request& request_;
  Shaper shaper_;
  Substitutes substitutes_;
  std::vector<Sweep> sweeps_;
};

[[noreturn]] void refuse(const Request& request, const std::string& what) {
  const bool is_users = Job::current()->memory.has_value();
  const std::int64_t budget = budget_at({});
  Request unbounded = request;
  unbounded.cap.reset();
  const auto suffices = [&](std::int64_t bytes) {
    stop_if_cancelled();
    Job trial;
    trial.memory = bytes;
    const Job::Scope scope(&trial);
    try {
      return !Scheduler(unbounded)
                  .run(walk(images_of(request.targets), request.substitutes))
                  .empty();
    } catch (const TooSmall&) {
      return false;
    }
  };
  std::int64_t low = 0;
  std::int64_t high = 4096;
  while (high < std::int64_t{1} << 56 && !suffices(high)) low = std::exchange(high, high * 8);
  while (high - low > std::max<std::int64_t>(high / 2000, 1))
    (suffices((low + high) / 2) ? high : low) = (low + high) / 2;
  throw MemoryError(
      is_users && !request.cap
          ? fmt::format("memory is {}, which is too small for {}; the least that would do is {}",
                        bytes_text(budget), what, bytes_text(high))
          : fmt::format("too little memory is free for {}; the least that would do is {}", what,
                        bytes_text(high)));
}

}  // namespace

std::vector<Sweep> schedule(Walk graph, const Request& request) {
  try {
    return Scheduler(request).run(std::move(graph));
  } catch (const TooSmall& fault) {
    refuse(request, fault.what);
  }
}

}  // namespace voxmill::runtime
