// Look-ups in a table, plain and blended.
#include "voxmill/graph/operators/lookup.hpp"

#include <bit>

#include "backends/gpu/layouts.hpp"
#include "backends/gpu/patterns.hpp"

namespace voxmill::gpu {
namespace {

using pattern::Blend;
using pattern::Lookup;

/// The table's strides as the image sees them: none along an axis of length 1.
Index group_strides(const Buffer& table) {
  Index strides{};
  for (const Axis axis : kAllAxes) strides[axis] = table.shape[axis] > 1 ? table.strides[axis] : 0;
  return strides;
}

void run_lookup(const Lookup& lookup, GpuDevice& device, const Pass& given) {
  const Buffer& table = given.tables[0].buffer;
  // As an input that repeats along x, the starts of the rows move with the samples.
  Pass pass = given;
  Buffer& rows = pass.load.inputs.emplace_back(table);
  rows.shape = pass.domain.shape;
  rows.strides = group_strides(table);
  rows.strides[kX] = 0;

  Launch launch(pass, {"lookup.cl", "runs.cl", "map.cl"}, pass.output.type);
  launch.define("KIND", static_cast<int>(lookup.kind));
  launch.define("ROW", std::ssize(given.load.inputs));
  launch.define_type("Key", pass.load.program.type());
  launch.attach("entries", table);
  launch.number("entry_count", table.shape[kX]);
  launch.number("entry_stride", table.strides[kX]);
  launch.number("top_power", std::bit_floor(static_cast<std::uint32_t>(table.shape[kX])));
  if (lookup.kind == Lookup::Kind::hashed) {
    launch.number("spread", static_cast<std::int64_t>(Lookup::kSpread));
    launch.number("shift", std::countl_zero(static_cast<std::uint64_t>(table.shape[kX])) + 1);
  }
  for (const Axis axis : kAllAxes) launch.dimensions.push_back(launch.plain_dimension(axis));
  launch.dimensions = collapse(std::move(launch.dimensions));
  launch.grid.blocks = lay_runs(launch, pass, 0, true);
  device.submit(launch);
}

void run_blend(const Blend& blend, GpuDevice& device, const Pass& pass) {
  constexpr std::array<std::array<std::string_view, 3>, 4> kNames{
      {{"first_t", "cells_t", "cell_t"},
       {"first_z", "cells_z", "cell_z"},
       {"first_y", "cells_y", "cell_y"},
       {"first_x", "cells_x", "cell_x"}}};
  const Buffer& table = pass.tables[0].buffer;
  const Index cell_strides = dense_strides(blend.cells);
  const Index groups = group_strides(table);
  Launch launch(pass, {"tiles.cl", "blend.cl"}, PixelType::float32);
  for (const Axis axis : {kT, kZ, kY, kX}) {
    launch.number(kNames[axis][0], pass.domain.start[axis]);
    launch.number(kNames[axis][1], blend.cells[axis]);
    launch.number(kNames[axis][2], cell_strides[axis] * groups[kY]);
    launch.weights.insert(launch.weights.end(), {blend.scale(axis), blend.origin(axis)});
  }
  launch.define("SEVERAL", std::array<std::int64_t, 2>{blend.cells[kT] > 1 ? 1 : 0,
                                                       blend.cells[kZ] > 1 ? 1 : 0});
  launch.attach("entries", table);
  launch.number("table_start", table.offset);
  launch.number("group_t", groups[kT]);
  launch.number("group_z", groups[kZ]);
  launch.number("group_c", groups[kC]);
  launch.number("entry_stride", groups[kX]);
  launch.number("last_entry", table.shape[kX] - 1);
  lay_tiles(launch, kY, 8);
  device.submit(launch);
}

const Runs<Lookup> kLookups(&run_lookup);
const Runs<Blend> kBlends(&run_blend);

}  // namespace
}  // namespace voxmill::gpu
