#include "voxmill/graph/operators/gather.hpp"

#include <algorithm>

#include "backends/gpu/layouts.hpp"
#include "backends/gpu/patterns.hpp"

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
  for (const auto& push : gather.pushes) reals.insert(reals.end(), push.begin(), push.end());
  const bool has_depth =
      std::ranges::any_of(gather.map, [](const auto& row) { return row[2] != 0; });
  launch.define("HAS_DEPTH", has_depth ? 1 : 0);
  launch.define("PUSHES", std::ssize(gather.pushes));
  launch.define("IS_FIXED", by_axis([&](int k) { return gather.is_fixed(k); }));
  launch.define("GRID_MODE", gather.grid_mode ? 1 : 0);
  launch.set_border(gather.mode, gather.outside);
}

void run(const Gather& gather, GpuDevice& device, const Pass& pass) {
  Launch launch(pass, {"tiles.cl", "gather.inc", "gather.cl"}, gather.type);
  describe_source(launch, gather, pass.tables[0]);
  describe_positions(launch, gather, pass);
  const int taps = gather.taps(0) * gather.taps(1) * gather.taps(2);
  const bool is_double = gather.type == PixelType::float64 && taps > 1;
  const bool is_short =
      gather.mode == Border::constant && !is_double && std::ranges::max(gather.source) < 1 << 20;
  launch.define_type("Real", is_double ? PixelType::float64 : PixelType::float32);
  launch.define_code("REAL_FMA", is_double ? "fma" : "F32(fma)");
  launch.define("IS_SHORT", is_short ? 1 : 0);
  launch.define("VOTES", gather.votes() ? 1 : 0);
  launch.define("TAPS", by_axis([&](int k) { return gather.taps(k); }));
  launch.define("TAP_BORDER", by_axis([&](int k) { return gather.tap_border(k); }));
  launch.define("HAS_INTERIOR", 1);

  const Shape& shape = pass.output.shape;
  const Axis run_axis = shape[kZ] >= 4 ? kZ : kY;
  const int run = taps <= 8 && !gather.votes() && shape[run_axis] >= 4 ? 4 : 1;
  launch.grid.threads = 256;
  launch.grid.resident_blocks = 1;
  for (const Axis axis : kAllAxes) launch.dimensions.push_back(launch.plain_dimension(axis));
  const auto extent = [&](Axis axis) { return divide_up(shape[axis], axis == run_axis ? run : 1); };
  const int width = extent(kY) < 4 ? launch.grid.threads : 32;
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
  device.submit(launch);
}

const Runs<Gather> kRuns(&run);

}  // namespace
}  // namespace voxmill::gpu
