// Rank filters. A tile is loaded whole with its halo, so that a box is a fixed list of offsets.
#include <algorithm>

#include "backends/cpu/hooks.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/cpu/tiling.hpp"
#include "core/job.hpp"

namespace voxmill::cpu {
namespace {

using pattern::Rank;
using Method = Selection::Method;

Shape with_halo(Shape shape, const Index& radius) {
  for (const Axis axis : kAllAxes) shape[axis] += 2 * radius[axis];
  return shape;
}

std::int64_t offset_of(const Row& row, const Index& strides) {
  return row[kT] * strides[kT] + row[kZ] * strides[kZ] + row[kY] * strides[kY];
}

/// `strides` are those of a loaded tile, in bytes.
Selection make_selection(const Rank& rank, const Index& strides) {
  Selection selection{.rank = rank.rank};
  each_row({{}, with_halo(kOneSample, rank.radius)}, [&](const Row& row) {
    for (std::int64_t x = 0; x <= 2 * rank.radius[kX]; ++x) {
      selection.offsets.push_back(offset_of(row, strides) + x * strides[kX]);
    }
  });
  const std::int64_t count = std::ssize(selection.offsets);
  if (std::ranges::max(rank.radius) == 1 && rank.rank == count / 2 && (count == 9 || count == 27)) {
    selection.method = count == 9 ? Method::median_of_9 : Method::median_of_27;
  } else if (count == 25 && rank.rank == count / 2) {
    selection.method = Method::median_of_25;
  } else if (count <= kLargestNetwork) {
    selection.method = Method::network;
    selection.network = Network(count, rank.rank);
  }
  return selection;
}

void load_tile(Loader& loader, const Rank& rank, const Shape& domain, const Box& tile,
               const Index& strides, std::byte* block) {
  const Shape shape = with_halo(tile.shape, rank.radius);
  const auto row_at = [&](const Row& row) {
    const auto at = [&](Axis axis) {
      return fold(tile.start[axis] - rank.radius[axis] + row[axis], domain[axis], rank.border);
    };
    return Row{at(kT), at(kZ), at(kY)};
  };
  const auto rows = static_cast<std::int64_t>(Lookahead::kDistance);
  Lookahead lookahead;
  loader.start(tile);
  each_row({{}, shape}, [&](const Row& row) {
    const auto& [t, z, y] = row;
    loader.announce(row_at({t, z + (y + rows) / shape[kY], (y + rows) % shape[kY]}), lookahead);
    loader.load(row_at(row), block + offset_of(row, strides));
  });
}

}  // namespace

void run(const Rank& rank, const Pass& pass) {
  // The kernels go along the box's slowest axis, where neighbouring boxes share layers.
  const Axis axis = rank.radius[kT] > 0 ? kT : rank.radius[kZ] > 0 ? kZ : kY;
  const std::int64_t pixel_bytes = pass.domain.shape[kC] * size_of(rank.type);
  Shape largest{1, rank.radius[kZ] > 0 ? 4 : 1, 12, divide_up(1024, pixel_bytes), 1};
  largest[axis] = 32;
  const std::int64_t box_samples =
      checked_bytes(PixelType::uint8, with_halo(kOneSample, rank.radius));
  const std::int64_t threads = threads_for(sample_count(pass.output.shape), box_samples);
  const Tiling tiling({pass.offset, pass.output.shape}, largest, {}, threads);

  const Shape padded = with_halo(tiling.tile(), rank.radius);
  const std::int64_t pitch = pitch_for(padded[kX] * pixel_bytes + kGroup * size_of(rank.type));
  const Shape block{padded[kT], padded[kZ] | 1, padded[kY] | 1, 1, pitch};
  const std::int64_t block_bytes = checked_bytes(PixelType::uint8, block) + kChunk;
  Index strides = dense_strides(block);
  strides[kX] = pixel_bytes;

  const Routines routines(pass, 1);
  const Selection selection = make_selection(rank, strides);
  const RankKernel kernel = find_selection(selection.method, rank.type);
  share(tiling.count(), threads, [&](Tasks& tasks) {
    const Scratch loaded(block_bytes);
    Loader loader(routines.load, rank.radius[kX], rank.border, rank.outside);
    // The kernels write narrow columns, which memory takes badly.
    Storer storer(pass, routines.store, rank.type, 1, tiling.tile()[axis], tiling.tile()[kX],
                  false);
    while (const auto task = tasks.next()) {
      const Box tile = tiling[*task];
      load_tile(loader, rank, pass.domain.shape, tile, strides, loaded.data());
      Box face = tile;
      face.shape[axis] = 1;
      each_row(face, [&](const Row& row) {
        if (selection.method == Method::bisection) stop_if_cancelled();
        const std::byte* corner = loaded.data();
        for (const Axis a : {kT, kZ, kY}) corner += (row[a] - tile.start[a]) * strides[a];
        storer.store(row, run_of(tile), axis, tile.shape[axis],
                     [&](std::size_t /*result*/, Rows out) {
                       out.bytes = round_up(tile.shape[kX] * pixel_bytes, kCacheLine);
                       kernel(corner, strides[axis], selection, out);
                     });
      });
    }
  });
}

}  // namespace voxmill::cpu
