#include "voxmill/graph/operators/likeness.hpp"

#include <algorithm>
#include <bit>

#include "backends/gpu/patterns.hpp"

namespace voxmill::gpu {
namespace {

/// Along z, y and x.
struct Tile {
  Shape run = kOneSample;
  Shape threads = kOneSample;

  std::int64_t length(Axis axis) const { return run[axis] * threads[axis]; }
};

/// The samples in `shape` with a halo, joint channels included.
std::int64_t cells_of(const pattern::Likeness& likeness, const Shape& shape, const Index& halo) {
  std::int64_t cells = likeness.channels;
  for (const Axis axis : {kZ, kY, kX}) cells *= shape[axis] + 2 * halo[axis];
  return cells;
}

std::int64_t staged_cells(const pattern::Likeness& likeness, const Tile& tile) {
  return cells_of(likeness, {1, tile.length(kZ), tile.length(kY), tile.length(kX), 1},
                  likeness.reach());
}

/// A power of two: at most `wanted`, and no more than covers `length`.
std::int64_t power_within(std::int64_t wanted, std::int64_t length) {
  const std::uint64_t most = std::bit_floor<std::uint64_t>(std::max<std::int64_t>(wanted, 1));
  return static_cast<std::int64_t>(std::min(most, std::bit_ceil<std::uint64_t>(length)));
}

/// `words` is the registers that a sample takes.
Tile choose_tile(const pattern::Likeness& likeness, const Shape& shape, int words,
                 std::int64_t most_outputs) {
  const std::int64_t outputs = std::min(32 / words / (1 + likeness.channels), most_outputs);
  Tile tile;
  if (likeness.patch[kZ] > 0) tile.run[kZ] = power_within(outputs / 4, shape[kZ]);
  tile.run[kY] = power_within(std::min<std::int64_t>(outputs / tile.run[kZ], 8), shape[kY]);
  const std::int64_t warps = likeness.reach()[kZ] > 0 ? 8 : 4;
  if (likeness.reach()[kZ] > 0)
    tile.threads[kZ] = power_within(tile.run[kZ] > 1 ? 2 : 4, divide_up(shape[kZ], tile.run[kZ]));
  tile.threads[kY] = power_within(warps / tile.threads[kZ], divide_up(shape[kY], tile.run[kY]));
  tile.threads[kX] = 32 * warps / sample_count(tile.threads);
  return tile;
}

void run(const pattern::Likeness& likeness, GpuDevice& device, const Pass& pass) {
  const PixelType type = pass.load.program.type();
  const int words = size_of(type) / 4;
  // A compiler for the host's cores takes many seconds over long code.
  const bool is_emulated = device.hardware().kind == Hardware::Kind::emulated;
  const Shape& shape = pass.output.shape;
  Tile tile = choose_tile(likeness, shape, words, is_emulated ? 2 : 16);
  const auto is_staged = [&](const Tile& tried) {
    return staged_cells(likeness, tried) * size_of(type) <= device.limits().local_bytes;
  };
  for (const Axis axis : {kZ, kY}) {
    Tile halved = tile;
    halved.threads[axis] /= 2;
    if (is_staged(tile) || halved.threads[axis] == 0 || !is_staged(halved)) continue;
    tile = halved;
  }

  const std::int64_t own_cells = cells_of(likeness, tile.run, likeness.patch);
  const bool holds_patches = own_cells * words <= 112;
  const std::int64_t height = 2 * likeness.search[kY] + 1;
  const bool takes_chunks = likeness.patch == Index{} && !is_emulated;
  Launch launch(pass, {"reals.cl", "falloff.inc", "likeness.cl"}, type);
  launch.dimensions.push_back(launch.plain_dimension(kT));
  for (const Axis axis : {kZ, kY, kX}) launch.dimensions.push_back(launch.dimension(axis));
  launch.dimensions.emplace_back(launch.dimension(kC)).extent = pass.domain.shape[kC];
  launch.set_border(likeness.border, 0);
  launch.weights = {likeness.start, likeness.costs[0], likeness.costs[1], likeness.costs[2]};
  launch.define("IS_DOUBLE", words - 1);
  launch.define("SEARCH", likeness.search);
  launch.define("PATCH", likeness.patch);
  launch.define("STARTS_LOW", likeness.start < 0.5 ? 1 : 0);
  launch.define("HAS_FOOTPRINT", likeness.footprint.empty() ? 0 : 1);
  if (!likeness.footprint.empty()) {
    launch.attach("footprint",
                  device.upload(PixelType::uint8, std::as_bytes(std::span(likeness.footprint))));
  }
  launch.define("CHANNELS", likeness.channels);
  launch.define("FIRST_KEPT", pass.offset[kC]);
  launch.define("KEPT", std::min(shape[kC], likeness.channels));
  launch.define("RUN_Z", tile.run[kZ]);
  launch.define("RUN_Y", tile.run[kY]);
  launch.define("TILE_X", tile.threads[kX]);
  launch.define("THREADS_Y", tile.threads[kY]);
  launch.define("CHUNK", !takes_chunks ? 1 : height <= 11 ? height : 7);
  launch.define("STAGED", is_staged(tile) ? 1 : 0);
  const std::int64_t row = (tile.length(kX) + 2 * likeness.reach()[kX]) * likeness.channels;
  launch.define("STAGERS", power_within(sample_count(tile.threads), row));
  launch.define("HOLDS_PATCHES", holds_patches ? 1 : 0);
  launch.define("UNROLLS_PATCH",
                !is_emulated && own_cells <= (is_staged(tile) ? 720 : 112) ? 1 : 0);
  launch.grid.blocks = shape[kT] * pass.domain.shape[kC] / likeness.channels;
  for (const auto& [name, axis] : {std::pair("tiles_x", kX), {"tiles_y", kY}, {"tiles_z", kZ}}) {
    launch.number(name, divide_up(shape[axis], tile.length(axis)));
    launch.grid.blocks *= divide_up(shape[axis], tile.length(axis));
  }
  launch.grid.threads = static_cast<int>(sample_count(tile.threads));
  launch.grid.local_bytes =
      static_cast<int>(is_staged(tile) ? staged_cells(likeness, tile) : 1) * size_of(type);
  launch.grid.resident_blocks = (likeness.patch == Index{} ? 640 : 256) / launch.grid.threads;
  device.submit(launch);
}

const Runs<pattern::Likeness> kRuns(&run);

}  // namespace
}  // namespace voxmill::gpu
