#include "backends/gpu/layouts.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace voxmill::gpu {
namespace {

// Whether every run of operand `k` is contiguous and aligned for one wide access.
bool is_aligned(const Launch& launch, std::size_t k, const Buffer& buffer, int run) {
  const auto& dimensions = launch.dimensions;
  // OpenCL's memory objects are aligned, and their handles say nothing.
  const auto base = buffer.place.backend == Backend::cuda
                        ? reinterpret_cast<std::uintptr_t>(buffer.memory.get())
                        : 0;
  const int bytes = std::min(run * size_of(buffer.type), 16);
  const auto aligned = [&](std::int64_t samples) {
    return samples * size_of(buffer.type) % bytes == 0;
  };
  return dimensions.back().strides[k] == 1 && base % bytes == 0 && aligned(launch.starts()[k]) &&
         std::all_of(dimensions.begin(), dimensions.end() - 1, [&](const Dimension& outer) {
           return outer.extent == 1 || aligned(outer.strides[k]);
         });
}

// A batch, the planes along `axis`, y, x and c.
void lay_planes(Launch& launch, Axis axis) {
  std::vector<Dimension>& dimensions = launch.dimensions;
  dimensions.reserve(kAxisCount);
  dimensions.push_back(launch.plain_dimension(axis == kZ ? kT : kZ));
  for (const Axis windowed : {axis, kY, kX}) dimensions.push_back(launch.dimension(windowed));
  dimensions.push_back(launch.plain_dimension(kC));
}

}  // namespace

// Every slab repeats the halo, but too few leave multiprocessors idle.
std::int64_t choose_slab(std::int64_t steps, std::int64_t halo, std::int64_t tiles,
                         std::int64_t slots) {
  constexpr std::int64_t kStartCost = 2;
  constexpr std::int64_t kLongest = std::int64_t{1} << 20;
  const std::int64_t fewest = divide_up(steps, kLongest);
  std::int64_t best = steps;
  std::int64_t best_cost = std::numeric_limits<std::int64_t>::max();
  for (std::int64_t waves = 1; waves <= 8; ++waves) {
    const std::int64_t slabs = std::clamp(std::max(waves * slots / tiles, waves), fewest, steps);
    const std::int64_t slab = divide_up(steps, slabs);
    const std::int64_t cost =
        divide_up(tiles * divide_up(steps, slab), slots) * (slab + halo + kStartCost);
    if (cost < best_cost) std::tie(best, best_cost) = std::pair(slab, cost);
  }
  return best;
}

std::int64_t lay_runs(Launch& launch, const Pass& pass, int first_dim, bool writes) {
  const std::vector<Buffer>& inputs = pass.load.inputs;
  const Dimension& row = launch.dimensions.back();
  int widest = writes ? size_of(pass.output.type) : 1;
  std::int64_t uniform = 0;
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    if (row.strides[k] == 0 && k < 62) {
      uniform |= std::int64_t{1} << k;
    } else {
      widest = std::max(widest, size_of(inputs[k].type));
    }
  }
  // A long program has work enough to hide its loads, and unrolling it only slows the compiler.
  const std::size_t size = pass.load.program.code.size();
  const int unrolled = size > 96 ? 2 : size > 24 ? 8 : writes ? 16 : 32;
  int run = std::min(16 / widest, unrolled);

  bool is_wide = first_dim + 1 == std::ssize(launch.dimensions) || row.extent % run == 0;
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    is_wide &= (k < 62 && row.strides[k] == 0) || is_aligned(launch, k, inputs[k], run);
  }
  if (writes) is_wide &= is_aligned(launch, launch.starts().size() - 1, pass.output, run);
  if (!is_wide) run = 1;
  const int batch = std::min(unrolled / run, writes && is_wide ? 2 : 4);

  std::int64_t samples = 1;
  for (const Dimension& dimension : std::span(launch.dimensions).subspan(first_dim))
    samples *= dimension.extent;
  launch.define("FIRST_DIM", first_dim);
  launch.define("RUN", run);
  launch.define("BATCH", batch);
  launch.define("UNIFORM", is_wide ? uniform : 0);
  launch.number("samples", samples);
  launch.number("row_runs", row.extent / run);
  return divide_up(samples, std::int64_t{run} * batch * launch.grid.threads);
}

void lay_tiles(Launch& launch, Axis run_axis, int run) {
  for (const Axis axis : kAllAxes) {
    launch.dimensions.push_back(launch.dimension(axis));
  }
  const auto extent = [&](Axis axis) {
    return divide_up(launch.dimensions[axis].extent, axis == run_axis ? run : 1);
  };
  const int width = extent(kY) < 4 ? launch.grid.threads : 64;
  const std::int64_t tiles_x = divide_up(extent(kX) * extent(kC), width);
  const std::int64_t tiles_y = divide_up(extent(kY), launch.grid.threads / width);
  launch.define("TILE_X", width);
  launch.define("RUN", run);
  launch.define("RUN_DIM", run_axis);
  launch.define("HAS_CHANNELS", extent(kC) > 1 ? 1 : 0);
  launch.number("tiles_x", tiles_x);
  launch.number("tiles_y", tiles_y);
  launch.number("tiles_z", extent(kZ));
  launch.grid.blocks = tiles_x * tiles_y * extent(kZ) * extent(kT);
}

Axis march_axis(const Index& reach, const Shape& shape) {
  return reach[kT] > 0 || (reach[kZ] == 0 && shape[kZ] == 1) ? kT : kZ;
}

void lay_march(Launch& launch, const MarchTile& tile, Axis axis, const Index& reach,
               const Limits& limits) {
  lay_planes(launch, axis);
  const std::vector<Dimension>& dimensions = launch.dimensions;
  const std::int64_t tiles_x = divide_up(dimensions[3].extent, tile.width);
  const std::int64_t tiles_y = divide_up(dimensions[2].extent, tile.height());
  const std::int64_t tiles = tiles_x * tiles_y * dimensions[0].extent * dimensions[4].extent;
  const std::int64_t planes = dimensions[1].extent;
  const std::int64_t slab = choose_slab(planes, 2 * reach[axis], tiles,
                                        std::int64_t{limits.units} * tile.resident_blocks);
  launch.define("TILE_X", tile.width);
  launch.define("ROWS", tile.rows);
  launch.define("PITCH", tile.pitch);
  launch.define("RZ", reach[axis]);
  launch.define("RY", reach[kY]);
  launch.define("RX", reach[kX]);
  launch.number("tiles_x", tiles_x);
  launch.number("tiles_y", tiles_y);
  const std::int64_t slabs = divide_up(planes, slab);
  const bool is_shifted = tile.skips_repeats && slabs > 2 && slab > 2 * slabs + 2 * reach[axis];
  const std::int64_t shift = is_shifted ? reach[axis] * 2 / 3 : 0;
  launch.number("slabs", slabs);
  launch.number("slab_planes", is_shifted ? divide_up(planes - 2 * shift, slabs) : slab);
  launch.number("slab_shift", shift);
  launch.grid.blocks = tiles * slabs;
  launch.grid.threads = tile.threads;
  launch.grid.resident_blocks = tile.resident_blocks;
}

std::int64_t column_channels(const Shape& shape) { return shape[kC] <= 4 ? shape[kC] : 1; }

std::int64_t lay_columns(Launch& launch, Axis planes, std::int64_t channels, std::int64_t fetched) {
  lay_planes(launch, planes);
  launch.define("CHANNELS", channels);
  launch.define("FETCHED", fetched);
  return launch.dimensions[0].extent * launch.dimensions[4].extent / channels;
}

void lay_steps(Launch& launch, const StepsTile& tile, int steps, const Index& reach,
               int sample_bytes, const Limits& limits) {
  const bool is_flat = reach[kZ] == 0;
  const Axis marched = is_flat ? kY : kZ;
  const Axis across = is_flat ? kZ : kY;
  std::vector<Dimension>& dimensions = launch.dimensions;
  dimensions.push_back(launch.plain_dimension(kT));
  for (const Axis axis : {marched, across, kX}) dimensions.push_back(launch.dimension(axis));
  dimensions.push_back(launch.plain_dimension(kC));

  const std::int64_t height = std::int64_t{tile.threads} / tile.width * tile.rows;
  const std::int64_t rims = 2 * std::int64_t{steps - 1};
  const std::int64_t tiles_x = divide_up(dimensions[3].extent, tile.width - rims * reach[kX]);
  const std::int64_t tiles_y = divide_up(dimensions[2].extent, height - rims * reach[across]);
  const std::int64_t tiles = tiles_x * tiles_y * dimensions[0].extent * dimensions[4].extent;
  const std::int64_t planes = dimensions[1].extent;
  const std::int64_t slab = choose_slab(planes, 2 * reach[marched] * steps, tiles,
                                        std::int64_t{limits.units} * tile.resident_blocks);
  launch.define("STEPS", steps);
  launch.define("FLAT", is_flat ? 1 : 0);
  launch.define("TILE_X", tile.width);
  launch.define("ROWS", tile.rows);
  const std::int64_t phases = tile.unrolls ? 2 * reach[marched] + 1 : 1;
  launch.define("PHASES", phases);
  launch.define("AHEAD", tile.fetches_far ? phases : 1);
  launch.define("RZ", reach[marched]);
  launch.define("RY", reach[across]);
  launch.define("RX", reach[kX]);
  launch.number("tiles_x", tiles_x);
  launch.number("tiles_y", tiles_y);
  launch.number("slabs", divide_up(planes, slab));
  launch.number("slab_planes", slab);

  const std::int64_t staged = (height + 2 * reach[across]) * (tile.width + 2 * reach[kX]);
  const std::int64_t later_planes = steps == 1 ? 0 : 1 + steps % 2;
  const std::int64_t cells =
      divide_up(staged, tile.threads) * tile.threads + later_planes * height * tile.width;
  launch.grid = {tiles * divide_up(planes, slab), tile.threads,
                 static_cast<int>(cells) * sample_bytes, tile.resident_blocks};
}

}  // namespace voxmill::gpu
