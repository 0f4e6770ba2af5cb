// Rank filters: the choice of a method.
#include "backends/gpu/layouts.hpp"
#include "backends/gpu/packed_keys.hpp"
#include "backends/gpu/rank/methods.hpp"

namespace voxmill::gpu {
namespace {

void march_median(GpuDevice& device, const Pass& pass, const pattern::Rank& rank) {
  const PixelType work = key_word(rank.type);
  Launch launch(pass, {"march.cl", "packed_keys.cl", "median.inc", "median.cl"}, work);
  launch.set_border(rank.border, rank.outside);
  const int pack = keys_in_word(rank.type);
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
  const Members members(rank);
  const Index& radius = rank.radius;
  if (radius[kX] == 1 && radius[kY] == 1 && radius[kZ] + radius[kT] == 1 && members.count == 27 &&
      rank.rank == 13) {
    return march_median(device, pass, rank);
  }
  if (!rank_by_network(device, pass, rank, members)) rank_by_sorting(device, pass, rank, members);
}

}  // namespace voxmill::gpu
