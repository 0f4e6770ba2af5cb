#include "runtime/shaping.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/job.hpp"
#include "runtime/budget.hpp"
#include "runtime/late.hpp"

namespace voxmill::runtime {
namespace {

// Without a budget, so little is used without asking what is free.
constexpr Footprint kUnasked{32 << 20, 1 << 30};
// Larger tiles gain nothing, while these reuse their pages and leave others to overlap with.
constexpr std::int64_t kComfortableBytes = 256 << 20;
constexpr std::int64_t kMostCachedBytes = std::int64_t{2} << 30;
// A shorter job is not cut up to be shared out.
constexpr double kShortSeconds = 5e-3;
// A device that competes with the first is only tried where that is a small part of the job, or
// where the job takes no time to speak of.
constexpr double kLongSeconds = 1;
constexpr std::int64_t kManyTiles = 100;
constexpr double kTrivialSeconds = 1e-3;
// A GPU's kernel cannot be interrupted.
constexpr double kLongestKernelSeconds = 0.25;

bool has_source(const Plan& plan) {
  return std::ranges::any_of(plan.stages,
                             [](const Stage& stage) { return stage.vertex.source != nullptr; });
}

bool skips_samples(const Plan& plan) {
  return std::ranges::any_of(plan.stages, [&](const Stage& stage) {
    const graph::View* view = stage.vertex.view();
    return view != nullptr && !plan.stages[stage.inputs[0]].vertex.pixels &&
           std::ranges::any_of(view->step, [](std::int64_t step) { return std::abs(step) > 1; });
  });
}

// The sides that the outlets, the sources and the halos call for.
void set_sides(TileSearch& search, const Plan& plan, std::span<const Target> targets) {
  search.least = {1, 1, 4, 32, 1};
  const bool skips = skips_samples(plan);
  for (const Axis axis : kAllAxes) {
    for (const Target& target : targets) {
      search.unit[axis] = std::min(std::lcm(search.unit[axis], target.outlet->unit()[axis]),
                                   search.region.shape[axis]);
    }
    if (skips) continue;
    for (const Stage& stage : plan.stages)
      search.least[axis] = std::max(search.least[axis], stage.traits.reach[axis]);
  }
  for (const Stage& stage : plan.stages) {
    if (stage.vertex.source && stage.shape() == search.region.shape)
      search.grain = stage.vertex.source->chunk().value_or(search.grain);
  }
}

}  // namespace

// Results are no part of a user's budget, but they do take what is free.
std::int64_t Shaper::budget(Place place) const {
  std::int64_t bytes = budget_at(place);
  if (Job::current()->memory) return bytes;
  const std::int64_t least = bytes / 8;
  for (const Target& target : request_.targets) {
    const Delivery delivery = target.outlet->delivery();
    if (delivery.is_result && delivery.place == place)
      bytes -= checked_bytes(target.image.dtype(), target.wanted.box.shape);
  }
  return std::max(bytes, least);
}

Footprint Shaper::work_memory() {
  if (!budgets_) {
    budgets_ = {budget({}), std::numeric_limits<std::int64_t>::max()};
    for (const Candidate& candidate : request_.devices) {
      const Place place = candidate.device->place();
      if (!place.is_host()) budgets_->device = std::min(budgets_->device, budget(place));
    }
  }
  const Footprint shares{work_share(budgets_->host), work_share(budgets_->device)};
  const Footprint cap = request_.cap.value_or(shares);
  return {std::min(shares.host, cap.host), std::min(shares.device, cap.device)};
}

std::int64_t Shaper::kept_memory() {
  work_memory();
  return kept_share(budgets_->host);
}

double Shaper::seconds(const Demand& demand) const {
  return expected_seconds(request_.devices[0].device->hardware(), demand.work,
                          demand.uploaded + demand.downloaded);
}

Shaper::Wish Shaper::wish_for(const Plan& plan, const Demand& whole) const {
  Wish wish;
  const auto add = [&](double count, double tolerance) {
    if (count >= 2)
      wish = {std::max(wish.count, static_cast<std::int64_t>(std::min(count, 1e9))),
              std::max(wish.tolerance, tolerance)};
  };
  const bool is_cpu = request_.devices[0].device->place().is_host();
  const std::int64_t bytes = std::max(whole.peak.host, whole.peak.device);
  if (is_cpu || has_source(plan) || whole.uploaded > 0)
    add(static_cast<double>(bytes) / kComfortableBytes, 1.15);
  if (!is_cpu) add(seconds(whole) / kLongestKernelSeconds / 2, 1.25);

  double help = 0;
  for (const Candidate& candidate : std::span(request_.devices).subspan(1))
    help += candidate.contends ? 0 : candidate.speed;
  if (request_.devices.size() > 1 && seconds(whole) > (help > 0 ? kShortSeconds : kLongSeconds))
    add(16.0 * static_cast<double>(request_.devices.size()), 1.01 + std::min(help / 10, 0.3));
  return wish;
}

Sweep Shaper::whole(Walk graph, std::vector<Target> targets) {
  Device& device = *request_.devices[0].device;
  Sweep sweep{.targets = std::move(targets), .keeps_tables = request_.keeps_tables};
  const Crew& crew = sweep.crews.emplace_back(Crew{&device, make_plan(std::move(graph), device)});
  sweep.regions = find_regions(crew.plan, sweep.wanted());
  sweep.tiling.demand = sweep.measure(crew, sweep.regions);
  const Footprint& peak = sweep.tiling.demand.peak;
  sweep.tiling.fits = (!Job::current()->memory && !request_.cap && peak.within(kUnasked)) ||
                      peak.within(work_memory());
  return sweep;
}

bool Shaper::prefers_tiles(const Sweep& whole) const {
  const Plan& plan = whole.crews[0].plan;
  const Demand& demand = whole.tiling.demand;
  if (demand.work > 1e7 && skips_samples(plan)) return true;
  if (wish_for(plan, demand).count == 1) return false;
  // With a reduction, tiles cost another sweep, which only a second device repays.
  const bool has_help = request_.devices.size() > 1 && !request_.devices[1].contends &&
                        request_.devices[1].speed >= 0.5;
  return has_help || std::ranges::none_of(
                         plan.stages, [](const Stage& stage) { return stage.vertex.reduces(); });
}

// Sets the lanes and the tiling for the first `crews`.
void Shaper::search(Sweep& sweep, std::size_t crews, bool overlaps) {
  const bool has_files = has_source(sweep.crews[0].plan) ||
                         std::ranges::any_of(sweep.targets, [](const Target& target) {
                           return !target.outlet->delivery().is_result;
                         });
  const std::span working(sweep.crews.data(), crews);
  int all_lanes = 0;
  int device_lanes = 1;
  for (Crew& crew : working) {
    const Hardware::Kind kind = crew.device->hardware().kind;
    const bool is_minor = crew.contends || crew.speed < 0.5;
    crew.lanes = !overlaps || is_minor ? 1 : kind == Hardware::Kind::gpu ? 3 : has_files ? 2 : 1;
    all_lanes += crew.lanes;
    if (kind != Hardware::Kind::cpu) device_lanes = std::max(device_lanes, crew.lanes);
  }
  sweep.search.limit = {work_memory().host / all_lanes, work_memory().device / device_lanes};
  TileSearch search = sweep.search;
  search.measure = [&](const Box& tile) {
    const std::vector<Wanted> wanted = sweep.wanted(tile);
    Demand demand = sweep.measure(working[0], find_regions(working[0].plan, wanted));
    for (const Crew& crew : working.subspan(1)) {
      demand.peak.cover(sweep.measure(crew, find_regions(crew.plan, wanted)).peak);
    }
    return demand;
  };
  sweep.tiling = find_tiling(search);
}

// More lanes mean smaller tiles, so they are given up where halos would eat the gain.
Tiling Shaper::search_lanes(Sweep& sweep, std::size_t crews) {
  search(sweep, crews, false);
  const double plain = sweep.tiling.redundancy;
  search(sweep, crews, true);
  if (!sweep.tiling.fits || sweep.tiling.redundancy > 1.3 * plain) search(sweep, crews, false);
  return sweep.tiling;
}

Sweep Shaper::tiled(const Walk& graph, std::vector<Target> targets) {
  Sweep sweep{.targets = std::move(targets), .is_tiled = true};
  for (const auto& [device, speed, contends] : request_.devices)
    sweep.crews.push_back({device, make_plan(graph, *device), 1, speed, contends});
  for (Crew& crew : sweep.crews) defer_sources(crew.plan, crew.device->place(), work_memory());
  const Plan& plan = sweep.crews[0].plan;
  sweep.search.region = sweep.targets[0].wanted.box;
  set_sides(sweep.search, plan, sweep.targets);
  const bool has_chunks = std::ranges::any_of(
      graph.vertices, [](const Vertex& vertex) { return vertex.source && vertex.source->chunk(); });
  if (has_chunks) sweep.cached_bytes = std::min(kept_memory() / 3 * 2, kMostCachedBytes);
  const Demand whole = sweep.measure(sweep.crews[0], find_regions(plan, sweep.wanted()));
  const Wish wish = wish_for(plan, whole);
  std::tie(sweep.search.count, sweep.search.tolerance) = std::pair(wish.count, wish.tolerance);

  const Tiling alone = search_lanes(sweep, 1);
  const bool is_trivial = seconds(whole) < kTrivialSeconds;
  if (!is_trivial && seconds(whole) < kLongSeconds && alone.count < kManyTiles)
    std::erase_if(sweep.crews, [](const Crew& crew) { return crew.contends; });
  // The slowest are left out until each has a share, and tiles that suit all cost little more.
  for (; sweep.crews.size() > 1; sweep.crews.pop_back()) {
    const Tiling shared = search_lanes(sweep, sweep.crews.size());
    const Crew& last = sweep.crews.back();
    const bool has_share =
        shared.count >= std::ssize(sweep.crews) &&
        (is_trivial || static_cast<double>(shared.count) * last.speed >= (last.contends ? 2 : 0.9));
    const double allowed = is_trivial ? 4 : last.contends ? 1.02 : 1 + last.speed / 3;
    if (shared.fits && has_share && shared.cost() <= allowed * alone.cost()) break;
  }
  if (sweep.crews.size() == 1 && request_.devices.size() > 1) search_lanes(sweep, 1);
  for (Crew& crew : sweep.crews)
    crew.lanes = static_cast<int>(std::min<std::int64_t>(crew.lanes, sweep.tiling.count));
  if (sweep.tiling.count == 1) sweep.cached_bytes = 0;
  return sweep;
}

}  // namespace voxmill::runtime
