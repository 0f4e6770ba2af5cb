#include "runtime/globals.hpp"

#include <algorithm>
#include <limits>

#include "runtime/block_store.hpp"

namespace voxmill::runtime {
namespace {

constexpr std::int64_t kLeastBlock = 64;
// In operations: reading a store or a file again, and a new store in memory or on disk.
constexpr double kPerByteHeld = 8;
constexpr double kPerByteRead = 24;
constexpr double kPerByteStored = 12;
constexpr double kPerByteSpilled = 24;

// Fills a store, which the node then keeps.
class Keeping final : public Outlet {
 public:
  Keeping(std::shared_ptr<const Node> node, const std::shared_ptr<Store>& store)
      : node_(std::move(node)), store_(store), filling_(to_store(store)) {}

  std::optional<Buffer> room(const Box& box) override { return filling_->room(box); }
  void take(Device& lane, const Box& box, Computed tile) override {
    filling_->take(lane, box, std::move(tile));
  }
  void end() override { node_->keep(store_); }

 private:
  std::shared_ptr<const Node> node_;
  std::shared_ptr<Store> store_;
  std::shared_ptr<Outlet> filling_;
};

// Gives each global kernel or operator a sweep into a store, of blocks if a frame does not fit.
// What is costly on the way to one of them, and is read again later, is stored first.
class Globals {
 public:
  Globals(Scheduler& scheduler, const Walk& graph)
      : scheduler_(scheduler),
        outline_(make_outline(graph)),
        regions_(find_regions(outline_, wanted_of(scheduler.request.targets))) {}

  void add() && {
    for (int number = 0; number < std::ssize(regions_); ++number) {
      if (vertex(number).is_global()) add_kernel(number);
      if (global_of(vertex(number)) == nullptr || sample_count(regions_[number].domain.shape) == 0)
        continue;
      store_shared(number);
      if (!add_whole_frames(number)) add_blocks(number);
    }
  }

 private:
  const Vertex& vertex(int number) const { return outline_.stages[number].vertex; }
  bool is_at_hand(int number) const {
    return vertex(number).is_leaf() || scheduler_.substitutes.contains(vertex(number).node);
  }

  // The vertices that `starts` need, back to those that are at hand or where `stops` says so.
  std::vector<bool> needed_by(std::vector<int> starts, const auto& stops) const {
    std::vector<bool> is_needed(regions_.size());
    while (!starts.empty()) {
      const int number = starts.back();
      starts.pop_back();
      if (is_needed[number]) continue;
      is_needed[number] = true;
      if (is_at_hand(number) || stops(number)) continue;
      starts.insert(starts.end(), vertex(number).inputs.begin(), vertex(number).inputs.end());
    }
    return is_needed;
  }

  bool is_worth_storing(int number) {
    if (is_at_hand(number) || vertex(number).reduces() || !regions_[number].box) return false;
    const Shape& shape = regions_[number].box.value().shape;
    const std::vector<bool> is_needed =
        needed_by({number}, [&](int other) { return vertex(other).reduces(); });
    double operations = 0;
    for (int other = 0; other <= number; ++other) {
      const Stage& stage = outline_.stages[other];
      if (!is_needed[other] || stage.vertex.pixels || stage.vertex.reduces()) continue;
      // Tiles that need whole axes are cut at stores of their own.
      if (!is_at_hand(other) && !stage.traits.whole.empty() && stage.op) return true;
      const graph::Source* source = stage.vertex.source.get();
      const bool is_file = source != nullptr && dynamic_cast<const Held*>(source) == nullptr;
      const double reading =
          (is_file ? kPerByteRead : kPerByteHeld) * size_of(stage.vertex.info().type);
      operations += is_at_hand(other) ? reading : stage.traits.operations;
    }
    const PixelType type = vertex(number).info().type;
    const bool is_small = checked_bytes(type, shape) <= scheduler_.shaper.kept_memory() / 2;
    return sample_count(shape) > 1 &&
           operations > (is_small ? kPerByteStored : kPerByteSpilled) * size_of(type);
  }

  // Stores what the vertex needs, if others will need it too.
  void store_shared(int number) {
    const std::vector<bool> is_before = needed_by({number}, [](int /*other*/) { return false; });
    const std::vector<bool> is_later =
        needed_by(outline_.outputs, [&](int other) -> bool { return is_before[other]; });
    for (int other = 0; other < number; ++other) {
      if (!is_before[other] || !is_later[other] || !is_worth_storing(other)) continue;
      store_shared(other);
      const auto [target, reader] = scheduler_.stored(vertex(other), regions_[other]);
      add_tiles({target});
      scheduler_.substitutes[vertex(other).node] = reader.node();
    }
  }

  // Stores that are made on the way, of a part of an image, hold only what these targets need.
  void add_tiles(const std::vector<Target>& targets) {
    const Substitutes outer = scheduler_.substitutes;
    scheduler_.add_all(targets);
    std::erase_if(scheduler_.substitutes, [&](const auto& entry) {
      const auto store = std::dynamic_pointer_cast<const Store>(entry.second->state().source);
      return store && store->box().shape != entry.first->info.shape && !outer.contains(entry.first);
    });
  }

  bool add_one_piece(const std::vector<Target>& targets) {
    Sweep sweep = scheduler_.shaper.whole(scheduler_.walk_of(targets), targets);
    const bool fits = sweep.tiling.fits;
    if (fits) scheduler_.sweeps.push_back(std::move(sweep));
    return fits;
  }

  // One link of a chain may fit where the chain does not. On the host, seams are as fast as that,
  // and leave less to store.
  bool add_whole_frames(int number) {
    const Request& request = scheduler_.request;
    if (request.devices[0].device->place().is_host() && !is_iterative(vertex(number))) return false;
    const std::shared_ptr<const Node>& node = vertex(number).node;
    const auto store = std::make_shared<Store>(node->info.type, regions_[number].domain);
    std::vector<Target> targets{{Image(node), {store->box()}, to_store(store)}};
    if (request.keeps_tables && store->box().shape == node->info.shape)
      targets[0].outlet = std::make_shared<Keeping>(node, store);
    const bool has_frames = global_of(vertex(number))->frame_shape() != store->box().shape;
    if (!add_one_piece(targets) &&
        !(has_frames && scheduler_.add_by_frames(scheduler_.walk_of(targets), targets)))
      return false;
    scheduler_.substitutes[node] = graph::sourced(node->info, store).node();
    return true;
  }

  // Sweeps what the operator takes in into a store of blocks, which are as large as will fit.
  void add_blocks(int number) {
    const std::shared_ptr<const Node>& node = vertex(number).node;
    const Box& domain = regions_[number].domain;
    const std::vector<Image> loaded =
        loaded_by(*node, inputs_of(outline_, outline_.stages[number]));
    const Substitutes outer = scheduler_.substitutes;
    std::vector<Sweep>& sweeps = scheduler_.sweeps;
    const auto count = std::ssize(sweeps);
    for (std::int64_t samples = std::numeric_limits<std::int64_t>::max();; samples /= 8) {
      const std::shared_ptr<BlockStore> store = block_store(vertex(number), domain, samples);
      samples = sample_count(store->blocks().block_shape());
      const std::shared_ptr<Outlet> outlet =
          to_blocks(node, store, scheduler_.request.keeps_tables);
      std::vector<Target> targets;
      targets.reserve(loaded.size());
      for (const Image& value : loaded) targets.push_back({value, {domain}, outlet});
      try {
        add_tiles(targets);
        scheduler_.substitutes[node] = graph::sourced(node->info, store).node();
        return;
      } catch (const TooSmall&) {
        if (samples <= kLeastBlock) throw;
        sweeps.erase(sweeps.begin() + count, sweeps.end());
        scheduler_.substitutes = outer;
      }
    }
  }

  // `add` makes the sweeps for the stores, unless it returns false.
  bool store_whole(std::span<const int> numbers, const auto& add) {
    std::vector<Target> targets;
    Substitutes readers;
    for (const int number : numbers) {
      if (is_at_hand(number) || readers.contains(vertex(number).node)) continue;
      const ImageInfo& info = vertex(number).info();
      const auto store = std::make_shared<Store>(info.type, Box{{}, info.shape});
      targets.push_back({Image(vertex(number).node), {store->box()}, to_store(store)});
      readers[vertex(number).node] = graph::sourced(info, store).node();
    }
    if (!targets.empty() && !add(targets)) return false;
    scheduler_.substitutes.merge(readers);
    return true;
  }

  void add_kernel(int number) {
    const auto in_one_piece = [&](const auto& targets) { return add_one_piece(targets); };
    const std::vector<int>& outputs = regions_[number].launched;
    if (store_whole(outputs, in_one_piece)) return;
    store_whole(vertex(number).inputs, [&](const std::vector<Target>& targets) {
      add_tiles(targets);
      return true;
    });
    if (!store_whole(outputs, in_one_piece))
      throw TooSmall{"the global kernel " + vertex(number).kernel()->call->code->name};
  }

  Scheduler& scheduler_;
  Plan outline_;
  Regions regions_;
};

}  // namespace

bool has_globals(const Walk& graph) {
  return std::ranges::any_of(graph.vertices, [](const Vertex& vertex) {
    return vertex.is_global() || global_of(vertex) != nullptr;
  });
}

void add_with_globals(Scheduler& scheduler) {
  const std::vector<Target>& targets = scheduler.request.targets;
  const Walk graph = scheduler.walk_of(targets);
  const auto needs_all = [](const Vertex& vertex) {
    return vertex.is_global() || (global_of(vertex) != nullptr &&
                                  global_of(vertex)->frame_shape() == vertex.info().shape);
  };
  if (std::ranges::none_of(graph.vertices, needs_all) && scheduler.add_by_frames(graph, targets))
    return;
  Globals(scheduler, graph).add();
  scheduler.add_all(targets);
}

void keep_globals(Scheduler& scheduler, Sweep& whole) {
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
  Sweep keeping =
      scheduler.shaper.whole(walk(images_of(targets), scheduler.request.substitutes), targets);
  if (keeping.tiling.fits) whole = std::move(keeping);
}

}  // namespace voxmill::runtime
