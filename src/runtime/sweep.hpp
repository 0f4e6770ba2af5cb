// A sweep: one plan, run over a region tile by tile or all at once.
#pragma once

#include <memory>
#include <vector>

#include "runtime/outlets.hpp"
#include "runtime/tiling.hpp"

namespace voxmill::runtime {

struct Target {
  Image image;
  Wanted wanted;
  std::shared_ptr<Outlet> outlet;
};

/// What each target wants of a tile or, with none, in all.
std::vector<Wanted> wanted_of(std::span<const Target> targets,
                              const std::optional<Box>& tile = std::nullopt);

/// A device's part in a sweep. Each lane is a thread with a queue of its own, which reads, uploads,
/// computes, downloads and writes one tile after another; so these overlap between lanes.
struct Crew {
  Device* device = nullptr;
  Plan plan;
  int lanes = 1;
  /// Its expected speed over the first crew's.
  double speed = 1;
  /// Whether it needs hardware that the first crew could use.
  bool contends = false;
};

struct Sweep {
  std::vector<Target> targets;
  std::vector<Crew> crews;
  /// The targets of a tiled sweep share `search.region`.
  bool is_tiled = false;
  /// Without its `measure`. Its limit is that of one lane.
  TileSearch search;
  Tiling tiling;
  /// Of a sweep that is not tiled.
  Regions regions;
  std::int64_t cached_bytes = 0;
  bool keeps_tables = false;

  std::vector<Wanted> wanted(const std::optional<Box>& tile = std::nullopt) const {
    return wanted_of(targets, tile);
  }
  Demand measure(const Crew& crew, const Regions& tile_regions) const;
  std::int64_t voxels() const;
};

std::vector<Image> images_of(std::span<const Target> targets);
std::int64_t voxels_in(const Box& box);

/// Runs a tiled sweep as part of this thread's job.
void run_tiles(const Sweep& sweep);

}  // namespace voxmill::runtime
