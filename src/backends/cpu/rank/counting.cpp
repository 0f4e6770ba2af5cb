// Ranks of large boxes of bytes (simd/counting.cpp).
#include <limits>

#include "backends/cpu/rank/methods.hpp"
#include "backends/cpu/rank/tiles.hpp"
#include "backends/cpu/simd/ranks.hpp"

namespace voxmill::cpu {

bool can_count(const pattern::Rank& rank, const Members& members) {
  return size_of(rank.type) == 1 && members.is_box() && members.shape[kX] > 1 &&
         members.count <= std::numeric_limits<std::uint16_t>::max();
}

void rank_by_counting(const pattern::Rank& rank, const Pass& pass, const Members& members) {
  const Shape& shape = members.shape;
  const Shape largest{1, shape[kZ] > 1 ? 8 : 1, 8 * shape[kY] + 64, 512, 1};
  const RankTiles tiles(rank, pass, members, {.largest = largest, .cost = 100});
  ByteBox box{shape[kX], shape[kY], tiles.strides[kX], tiles.strides[kY], rank.rank};
  each_index({shape[kT], shape[kZ], 1, 1, 1},
             [&](const Index& at) { box.layers.push_back(dot(at, tiles.strides)); });
  const std::int64_t bytes = (tiles.tile()[kX] + box.width) * kColumnBytes;
  tiles.share(bytes, [&](Tasks& tasks) {
    RankTiles::Worker worker(tiles);
    const Scratch columns(bytes);
    while (const auto task = tasks.next()) {
      const Box tile = tiles[*task];
      const std::byte* corner = worker.load(tile);
      worker.store(tile, [&](const Index& first, Rows out) {
        for (std::int64_t c = 0; c < tile.shape[kC]; ++c, ++out.data) {
          rank_bytes(box, corner + dot(first, tiles.strides) + c, columns.data(), tile.shape[kX],
                     out);
        }
      });
    }
  });
}

}  // namespace voxmill::cpu
