#include "backends/gpu/layouts.hpp"
#include "backends/gpu/patterns.hpp"

namespace voxmill::gpu {
namespace {

// The registers that a thread may fill with its window.
constexpr std::int64_t kMostKeptWords = 128;

void run_small_median(GpuDevice& device, const Pass& pass, const pattern::Rank& rank) {
  const PixelType work = key_word(rank.type);
  Launch launch(pass, {"march.cl", "median_keys.cl", "median.inc", "median.cl"}, work);
  launch.set_border(rank.border, rank.outside);
  const int pack = size_of(rank.type) <= 2 ? 2 : 1;
  const int words = size_of(rank.type) == 8 ? 1 : 2;
  const int width = 64;
  const MarchTile tile{.threads = 256,
                       .width = width,
                       .rows = pack * words,
                       .pitch = width + 2,
                       .resident_blocks = size_of(rank.type) <= 2 ? 3 : 2};
  lay_march(launch, tile, march_axis(rank.radius, pass.output.shape), rank.radius, device.limits());
  launch.define("PACK", pack);
  launch.define("TERMS", 1);
  launch.grid.local_bytes = 2 * tile.staged_cells(1) * size_of(work);
  device.submit(launch);
}

}  // namespace

void run(GpuDevice& device, const Pass& pass, const pattern::Rank& rank) {
  const Index& radius = rank.radius;
  std::int64_t count = 1;
  for (const std::int64_t reach : radius) count *= 2 * reach + 1;
  if (radius[kX] == 1 && radius[kY] == 1 && radius[kZ] + radius[kT] <= 1 &&
      rank.rank == count / 2) {
    return run_small_median(device, pass, rank);
  }

  const PixelType work = key_word(rank.type);
  const bool is_kept = count * size_of(work) / 4 <= kMostKeptWords;
  Launch launch(pass, {"tiles.cl", "rank.cl"}, work);
  launch.set_border(rank.border, rank.outside);
  launch.define("KEPT", is_kept ? count : 0);
  launch.define("RADIUS", is_kept ? radius : Index{});
  launch.define("KEY_BITS", std::int64_t{8} * size_of(rank.type));
  launch.number("radius_t", radius[kT]);
  launch.number("radius_z", radius[kZ]);
  launch.number("radius_y", radius[kY]);
  launch.number("radius_x", radius[kX]);
  launch.number("rank", rank.rank);
  lay_tiles(launch, kY, 1);
  device.submit(launch);
}

}  // namespace voxmill::gpu
