#include "backends/cpu/rank/tiles.hpp"

#include <algorithm>

#include "backends/cpu/halo.hpp"

namespace voxmill::cpu {
namespace {

// Sets the strides of a block whose rows spread over the cache's sets, and returns its bytes.
std::int64_t lay_out(const Shape& shape, std::int64_t size, Index& strides) {
  const std::int64_t pitch = pitch_for((shape[kX] * shape[kC] + kGroup) * size);
  const Shape block{shape[kT], shape[kZ] | 1, shape[kY] | 1, 1, pitch};
  strides = dense_strides(block);
  strides[kX] = shape[kC] * size;
  strides[kC] = size;
  return checked_bytes(PixelType::uint8, block) + kChunk;
}

}  // namespace

RankTiles::Wish RankTiles::for_network(const pattern::Rank& rank, const Pass& pass,
                                       const Members& members) {
  const Shape& window = members.shape;
  const std::int64_t pixel_bytes = pass.domain.shape[kC] * size_of(rank.type);
  Wish wish{.largest = {1, window[kZ] > 1 ? 4 : 1, 12, divide_up(1024, pixel_bytes), 1},
            .cost = members.count,
            .axis = window[kT] > 1   ? kT
                    : window[kZ] > 1 ? kZ
                                     : kY};
  wish.largest[wish.axis] = 32;
  return wish;
}

RankTiles::RankTiles(const pattern::Rank& rank, const Pass& pass, const Members& members,
                     const Wish& wish)
    : rank_(rank),
      pass_(pass),
      axis_(wish.axis),
      threads_(threads_for(sample_count(pass.output.shape), wish.cost)),
      tiling_({pass.offset, pass.output.shape}, wish.largest, with_halo({}, rank.radius), threads_),
      routines_(pass, 1) {
  Shape whole = tile();
  for (const Axis axis : kAllAxes) whole[axis] = round_up(whole[axis], wish.group[axis]);
  result_bytes = lay_out(whole, size_of(rank.type), result_strides);
  loaded_bytes_ = lay_out(with_halo(whole, rank.radius), size_of(rank.type), strides);
  corner_ = dot(rank.radius, strides) + dot(members.first, strides);
}

void RankTiles::share(std::int64_t bytes, const std::function<void(Tasks&)>& work) const {
  constexpr std::int64_t kMostBytes = std::int64_t{256} << 20;
  const std::int64_t most = std::max<std::int64_t>(kMostBytes / (bytes + loaded_bytes_), 1);
  cpu::share(tiling_.count(), std::min(threads_, most), work);
}

// The kernels write narrow columns, which memory takes badly, so none stores directly.
RankTiles::Worker::Worker(const RankTiles& tiles)
    : tiles_(tiles),
      loaded_(tiles.loaded_bytes_),
      loader_(tiles.routines_.load, tiles.rank_.radius[kX], tiles.rank_.border,
              tiles.rank_.outside),
      storer_(tiles.pass_, tiles.routines_.store, tiles.rank_.type, 1, tiles.tile()[tiles.axis_],
              tiles.tile()[kX], false) {}

const std::byte* RankTiles::Worker::load(const Box& tile) {
  const pattern::Rank& rank = tiles_.rank_;
  const Shape& domain = tiles_.pass_.domain.shape;
  const Shape shape = with_halo(tile.shape, rank.radius);
  const auto row_at = [&](const Row& row) {
    return row_in_halo(tile, rank.radius, row, domain, rank.border);
  };
  const auto rows = static_cast<std::int64_t>(Lookahead::kDistance);
  Lookahead lookahead;
  loader_.start(tile);
  each_row({{}, shape}, [&](const Row& row) {
    const auto& [t, z, y] = row;
    loader_.announce(row_at({t, z + (y + rows) / shape[kY], (y + rows) % shape[kY]}), lookahead);
    loader_.load(row_at(row), loaded_.data() + dot({t, z, y}, tiles_.strides));
  });
  return loaded_.data() + tiles_.corner_;
}

void RankTiles::Worker::store(const Box& tile, const std::byte* results) {
  const Index& strides = tiles_.result_strides;
  store(tile, [&](const Index& first, const Rows& out) {
    for (std::int64_t i = 0; i < out.count; ++i) {
      padded_copy(out.data + i * out.pitch,
                  results + dot(first, strides) + i * strides[tiles_.axis_], out.bytes);
    }
  });
}

void RankTiles::Worker::store(const Box& tile,
                              const std::function<void(const Index&, const Rows&)>& produce) {
  const Axis axis = tiles_.axis_;
  Box face = tile;
  face.shape[axis] = 1;
  each_row(face, [&](const Row& row) {
    const Index first{row[kT] - tile.start[kT], row[kZ] - tile.start[kZ], row[kY] - tile.start[kY]};
    storer_.store(row, run_of(tile), axis, tile.shape[axis], [&](std::size_t /*result*/, Rows out) {
      out.bytes = round_up(tile.shape[kX] * tiles_.strides[kX], kCacheLine);
      produce(first, out);
    });
  });
}

}  // namespace voxmill::cpu
