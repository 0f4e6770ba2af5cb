#include "voxmill/graph/operators/gather.hpp"

#include <algorithm>
#include <cmath>

#include "backends/gpu/patterns.hpp"
#include "backends/shared/gather.hpp"

namespace voxmill::gpu {
namespace {

using pattern::Gather;

template <class Function>
std::array<std::int64_t, 3> by_axis(Function function) {
  return {static_cast<std::int64_t>(function(0)), static_cast<std::int64_t>(function(1)),
          static_cast<std::int64_t>(function(2))};
}

void describe_source(Launch& launch, const Gather& gather, const Table& table) {
  constexpr std::array<std::array<std::string_view, 4>, 3> kNames{
      {{"whole_x", "first_x", "length_x", "stride_x"},
       {"whole_y", "first_y", "length_y", "stride_y"},
       {"whole_z", "first_z", "length_z", "stride_z"}}};
  const Buffer& part = table.buffer;
  launch.attach("source", part);
  launch.define_type("Source", part.type);
  launch.define("IS_DENSE", part.strides[kX] == 1 ? 1 : 0);
  launch.number("origin", part.offset);
  launch.number("stride_t", part.shape[kT] > 1 ? part.strides[kT] : 0);
  launch.number("stride_c", part.strides[kC]);
  for (int k = 0; k < 3; ++k) {
    const Axis axis = Gather::axis(k);
    const std::array values{gather.source[axis], table.start[axis], part.shape[axis],
                            part.strides[axis]};
    for (std::size_t i = 0; i < values.size(); ++i) launch.number(kNames[k][i], values[i]);
  }
}

void describe_positions(Launch& launch, const Gather& gather, const Pass& pass) {
  std::vector<double>& reals = launch.reals;
  for (const auto& row : gather.map) reals.insert(reals.end(), row.begin(), row.end());
  for (const Axis axis : {kX, kY, kZ})
    reals.push_back(static_cast<double>(pass.domain.start[axis] + pass.offset[axis]));
  for (const Axis axis : {kX, kY, kZ}) reals.push_back(static_cast<double>(gather.source[axis]));
  for (int k = 0; k < 3; ++k)
    reals.push_back(interior_shift(pass.tables[0].start[Gather::axis(k)], gather.taps(k)));
  for (const auto& push : gather.pushes) reals.insert(reals.end(), push.begin(), push.end());
  const bool has_depth =
      std::ranges::any_of(gather.map, [](const auto& row) { return row[2] != 0; });
  launch.define("HAS_DEPTH", has_depth ? 1 : 0);
  launch.define("PUSHES", std::ssize(gather.pushes));
  launch.define("IS_FIXED", by_axis([&](int k) { return gather.is_fixed(k); }));
  launch.define("GRID_MODE", gather.grid_mode ? 1 : 0);
  launch.set_border(gather.mode, gather.outside);
}

/// What one block makes. Each thread takes `run` samples along `run_axis`.
struct Tile {
  int threads = 128;
  int width = 16;
  Axis run_axis = kZ;
  int run = 8;
  int resident_blocks = 4;

  std::int64_t side(Axis axis) const {
    return (axis == kX ? width : axis == kY ? threads / width : 1) * (axis == run_axis ? run : 1);
  }
};

// tiles.cl, but for `RUN`.
void lay_out(Launch& launch, const Tile& tile, const Shape& shape) {
  for (const Axis axis : kAllAxes) launch.dimensions.push_back(launch.plain_dimension(axis));
  const std::int64_t tiles_x = divide_up(shape[kX] * shape[kC], tile.side(kX));
  const std::int64_t tiles_y = divide_up(shape[kY], tile.side(kY));
  const std::int64_t tiles_z = divide_up(shape[kZ], tile.side(kZ));
  launch.define("TILE_X", tile.width);
  launch.define("RUN_DIM", tile.run_axis);
  launch.define("HAS_CHANNELS", shape[kC] > 1 ? 1 : 0);
  launch.number("tiles_x", tiles_x);
  launch.number("tiles_y", tiles_y);
  launch.number("tiles_z", tiles_z);
  launch.grid = {.blocks = tiles_x * tiles_y * tiles_z * shape[kT],
                 .threads = tile.threads,
                 .resident_blocks = tile.resident_blocks};
}

bool is_double(const Gather& gather) {
  return gather.type == PixelType::float64 && gather.all_taps() > 1;
}

// Whether `any_place` can work on the bits of a double.
bool is_short(const Gather& gather) {
  return gather.mode == Border::constant && !is_double(gather) &&
         std::ranges::max(gather.source) < 1 << 20;
}

void describe(Launch& launch, const Gather& gather, const Pass& pass) {
  describe_source(launch, gather, pass.tables[0]);
  describe_positions(launch, gather, pass);
  launch.define_type("Real", is_double(gather) ? PixelType::float64 : PixelType::float32);
  launch.define_code("REAL_FMA", is_double(gather) ? "fma" : "F32(fma)");
  launch.define("IS_SHORT", is_short(gather) ? 1 : 0);
  launch.define("VOTES", gather.votes() ? 1 : 0);
  launch.define("TAPS", by_axis([&](int k) { return gather.taps(k); }));
  launch.define("TAP_BORDER", by_axis([&](int k) { return gather.tap_border(k); }));
}

// Local memory repays the copy where each staged voxel is read many times.
bool run_staged(const Gather& gather, GpuDevice& device, const Pass& pass) {
  constexpr int kMostBytes = 100 << 10;
  const Shape& shape = pass.output.shape;
  if (gather.all_taps() < 32 || !gather.pushes.empty() || !is_short(gather) || shape[kZ] < 4 ||
      shape[kC] > 1)
    return false;
  const Tile tile{.threads = 256, .run = 8, .resident_blocks = 4};
  const auto sides = by_axis([&](int k) {
    double span = 0.001;
    for (int j = 0; j < 3; ++j)
      span += std::abs(gather.map[k][j]) * static_cast<double>(tile.side(Gather::axis(j)) - 1);
    // Sides are even, so that similar maps share a kernel.
    return 2 * std::ceil((std::ceil(std::min(span, 1e3)) + gather.taps(k)) / 2);
  });
  const std::int64_t bytes = sides[0] * sides[1] * sides[2] * size_of(gather.type);
  if (bytes > std::min(device.limits().local_bytes, kMostBytes)) return false;

  Launch launch(
      pass, {"tiles.cl", "gather.inc", "gather_places.cl", "gather_taps.cl", "staged_gather.cl"},
      gather.type);
  describe(launch, gather, pass);
  lay_out(launch, tile, shape);
  launch.define("RUN", tile.run);
  launch.define("STAGE", sides);
  launch.grid.local_bytes = static_cast<int>(bytes);
  device.submit(launch);
  return true;
}

// Waiting for loads is the cost of few taps, so those get many threads of few registers. Long runs
// spread the cost of starting, as long as they leave threads enough.
Tile choose_tile(const Gather& gather, const Pass& pass, int batch, const Limits& limits) {
  const Shape& shape = pass.output.shape;
  // Positions of 64 bits take more registers.
  const bool is_narrow = std::max(sample_count(gather.source), sample_count(shape)) < 1 << 30;
  const bool is_light = is_narrow && gather.all_taps() <= 8 && gather.pushes.empty() &&
                        is_short(gather) && pass.store.program.code.size() <= 16;
  Tile tile{.run_axis = shape[kZ] >= 4 ? kZ : kY,
            .run = 16,
            .resident_blocks = is_light                                      ? 10
                               : is_double(gather) || gather.all_taps() > 64 ? 4
                                                                             : 8};
  if (!gather.pushes.empty() || shape[kC] > 1) tile.width = 32;
  const std::int64_t threads = std::int64_t{2} * limits.units * tile.threads * tile.resident_blocks;
  while (tile.run > batch &&
         (sample_count(shape) < threads * tile.run || shape[tile.run_axis] < tile.run))
    tile.run /= 2;
  if (shape[kY] * 2 <= tile.side(kY)) tile.width = tile.threads;
  return tile;
}

void run(const Gather& gather, GpuDevice& device, const Pass& pass) {
  if (run_staged(gather, device, pass)) return;
  Launch launch(pass, {"tiles.cl", "gather.inc", "gather_places.cl", "gather_taps.cl", "gather.cl"},
                gather.type);
  describe(launch, gather, pass);
  const Table& table = pass.tables[0];
  const bool has_interior = !is_double(gather) && std::ranges::all_of(kAllAxes, [&](Axis axis) {
    return can_shift(table.start[axis], table.buffer.shape[axis]);
  });
  const Shape& shape = pass.output.shape;
  const bool has_batches = has_interior && gather.all_taps() <= 8 && !gather.votes() &&
                           std::max(shape[kZ], shape[kY]) >= 4;
  const int batch = has_batches ? 4 : 1;
  const Tile tile = choose_tile(gather, pass, batch, device.limits());
  lay_out(launch, tile, shape);
  launch.define("HAS_INTERIOR", has_interior ? 1 : 0);
  launch.define("BATCH", batch);
  launch.define_code("RUN", "NUMBER(run)");
  launch.number("run", tile.run);
  device.submit(launch);
}

const Runs<Gather> kRuns(&run);

}  // namespace
}  // namespace voxmill::gpu
