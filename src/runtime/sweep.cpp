#include "runtime/sweep.hpp"

#include <algorithm>

namespace voxmill::runtime {

std::vector<Wanted> wanted_of(std::span<const Target> targets, const std::optional<Box>& tile) {
  std::vector<Wanted> all;
  all.reserve(targets.size());
  for (const Target& target : targets)
    all.push_back({tile.value_or(target.wanted.box), target.wanted.is_partial});
  return all;
}

Demand Sweep::measure(const Crew& crew, const Regions& tile_regions) const {
  std::vector<Delivery> deliveries;
  deliveries.reserve(targets.size());
  for (const Target& target : targets) {
    const Delivery delivery = target.outlet->delivery();
    // A tile is working memory until it has been copied into the result.
    deliveries.push_back(
        {delivery.place,
         delivery.is_result && (!is_tiled || delivery.place != crew.device->place())});
  }
  return runtime::measure(crew.plan, tile_regions, crew.device->place(), deliveries, cached_bytes);
}

std::int64_t Sweep::voxels() const {
  std::int64_t most = is_tiled ? voxels_in(search.region) : 0;
  for (const Region& region : regions)
    most = std::max({most, voxels_in(region.domain), voxels_in(region.box.value_or(Box{}))});
  return most;
}

std::vector<Image> images_of(std::span<const Target> targets) {
  std::vector<Image> images;
  images.reserve(targets.size());
  for (const Target& target : targets) images.push_back(target.image);
  return images;
}

std::int64_t voxels_in(const Box& box) {
  return box.shape[kT] * box.shape[kZ] * box.shape[kY] * box.shape[kX];
}

}  // namespace voxmill::runtime
