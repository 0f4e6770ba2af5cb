#include "runtime/forecast.hpp"

#include <algorithm>

#include "runtime/sweep.hpp"

namespace voxmill::runtime {
namespace {

// What is needed only after so many tiles would hardly fit in the cache until then.
constexpr std::size_t kHorizon = 4096;
// All tiles may need one chunk, as where an image broadcasts.
constexpr std::size_t kMostNeeds = 256;

bool meet(const Box& a, const Box& b) {
  return std::ranges::all_of(kAllAxes, [&](Axis axis) {
    return a.start[axis] < b.end(axis) && b.start[axis] < a.end(axis);
  });
}

}  // namespace

Forecast::Forecast(const Sweep& sweep)
    : sweep_(sweep), grid_(sweep.search.region, sweep.tiling.tile) {
  look_ahead();
}

void Forecast::look_ahead() {
  const Plan& plan = sweep_.crews[0].plan;
  for (; next_ < grid_.count() && tiles_.size() < kHorizon; ++next_) {
    Tile& tile = tiles_[next_] = {grid_[next_], sample_count(grid_[next_].shape)};
    const Regions regions = find_regions(plan, sweep_.wanted(tile.box));
    for (std::size_t k = 0; k < regions.size(); ++k) {
      const graph::Source* source = plan.stages[k].vertex.source.get();
      const std::optional<Box>& box = regions[k].box;
      if (source == nullptr || !box || !source->chunk()) continue;
      tile.reads.push_back({{next_, source, overlap(*box, {{}, plan.stages[k].shape()})}});
    }
  }
}

bool Forecast::knows(const graph::Source& source) const {
  return std::ranges::any_of(tiles_, [&](const auto& tile) {
    return std::ranges::count(tile.second.reads, &source, &Read::source) > 0;
  });
}

std::optional<std::int64_t> Forecast::identify(const graph::Source& source, const Box& box) {
  for (auto& [number, tile] : tiles_) {
    for (Read& read : tile.reads) {
      if (read.has_begun || read.source != &source || read.box != box) continue;
      read.has_begun = true;
      return number;
    }
  }
  return std::nullopt;
}

std::vector<Forecast::Need> Forecast::needs(const graph::Source& source, const Box& box) const {
  std::vector<Need> needs;
  for (auto tile = tiles_.begin(); tile != tiles_.end() && needs.size() < kMostNeeds; ++tile) {
    for (const Need& read : tile->second.reads) {
      if (read.source == &source && meet(read.box, box)) needs.push_back(read);
    }
  }
  return needs;
}

std::optional<std::int64_t> Forecast::pass(const Box& part) {
  const auto tile =
      std::ranges::find_if(tiles_, [&](const auto& each) { return meet(each.second.box, part); });
  if (tile == tiles_.end()) return std::nullopt;
  tile->second.samples_left -= sample_count(part.shape);
  if (tile->second.samples_left > 0) return std::nullopt;
  const std::int64_t number = tile->first;
  tiles_.erase(tile);
  look_ahead();
  return number;
}

}  // namespace voxmill::runtime
