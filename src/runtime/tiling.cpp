// Starts from the whole region and keeps cutting along the axis where memory falls most for the
// work that it adds. Channels stay together.
#include "runtime/tiling.hpp"

#include <algorithm>
#include <cmath>

namespace voxmill::runtime {
namespace {

// The share of the limit that is taken, on the host or on the device.
double load(const Tiling& tiling, const Footprint& limit) {
  const auto share = [](std::int64_t bytes, std::int64_t most) {
    return static_cast<double>(bytes + 1) / static_cast<double>(most + 1);
  };
  return std::max(share(tiling.demand.peak.host, limit.host),
                  share(tiling.demand.peak.device, limit.device));
}

// A tile in the middle has the most halo, and those at the ends reach furthest for flips and wraps.
Tiling evaluate(const TileSearch& search, const Shape& tile) {
  const Box& region = search.region;
  const Grid grid(region, tile);
  Box middle{region.start, tile};
  for (const Axis axis : kAllAxes)
    middle.start[axis] += (divide_up(region.shape[axis], tile[axis]) - 1) / 2 * tile[axis];
  Demand demand = search.measure(middle);
  for (const Box& end : {grid[0], grid[grid.count() - 1]}) {
    if (end != middle) demand.peak.cover(search.measure(end).peak);
  }
  const double times =
      static_cast<double>(sample_count(region.shape)) / static_cast<double>(sample_count(tile));
  demand.work *= times;
  demand.decoding *= times;
  demand.overhead *= static_cast<double>(grid.count());
  for (std::int64_t* bytes : {&demand.uploaded, &demand.downloaded})
    *bytes = std::llround(static_cast<double>(*bytes) * times);
  return {tile, grid.count(), demand, 1, demand.peak.within(search.limit)};
}

// The next shorter side that makes about equal tiles, or the same if there is none.
std::int64_t shorter(const TileSearch& search, Axis axis, std::int64_t side) {
  const std::int64_t length = search.region.shape[axis];
  const std::int64_t unit = search.unit[axis];
  const std::int64_t grain = search.grain[axis];
  const std::int64_t step = side > grain && grain % unit == 0 ? grain : unit;
  const std::int64_t parts = divide_up(length, side);
  const std::int64_t even = divide_up(length, parts + std::max<std::int64_t>(parts / 4, 1));
  const std::int64_t steps = std::min(divide_up(even, step), divide_up(side, step) - 1);
  return std::min(side, std::max(steps * step, divide_up(search.least[axis], unit) * unit));
}

}  // namespace

Tiling find_tiling(const TileSearch& search) {
  Tiling best = evaluate(search, search.region.shape);
  const double whole_work = best.demand.work;
  for (std::optional<double> fitting_cost;;) {
    if (best.fits && !fitting_cost) fitting_cost = best.cost();
    std::optional<Tiling> next;
    double next_price = 0;
    for (const Axis axis : {kT, kZ, kY, kX}) {
      Shape tile = best.tile;
      tile[axis] = shorter(search, axis, tile[axis]);
      if (tile == best.tile) continue;
      const Tiling cut = evaluate(search, tile);
      const double gain =
          best.fits ? std::log(static_cast<double>(cut.count) / static_cast<double>(best.count))
                    : std::log(load(best, search.limit) / load(cut, search.limit));
      const double price = (std::log(cut.cost() / best.cost()) + 1e-4) / std::max(gain, 1e-6);
      if (!next || price < next_price) std::tie(next, next_price) = std::pair(cut, price);
    }
    if (!next) break;
    // Smaller tiles are less work where a view skips samples.
    const bool is_wanted =
        best.fits && next->fits &&
        (next->cost() < 0.999 * best.cost() ||
         (best.count < search.count && next->cost() <= search.tolerance * *fitting_cost));
    if (best.fits && !is_wanted) break;
    best = *next;
  }
  best.redundancy = (best.demand.work + 1) / (whole_work + 1);
  return best;
}

}  // namespace voxmill::runtime
