// Per-label reductions. Each thread has a table of its own, and a task is some rows of one channel.
#include "backends/cpu/simd/per_label.hpp"

#include <algorithm>
#include <mutex>

#include "backends/cpu/interpreter.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/cpu/tiling.hpp"

namespace voxmill::cpu {
namespace {

using label_rows::Listing;

constexpr std::int64_t kTaskSamples = 1 << 18;
constexpr std::int64_t kRowsAhead = 3;

Routine routine_for(const Pass& pass, std::int64_t channel) {
  Box part{{0, 0, 0, 0, channel}, pass.domain.shape};
  part.shape[kC] = 1;
  Hook load = pass.load;
  for (Buffer& input : load.inputs) input = input.crop(part);
  part.start = pass.domain.start;
  part.start[kC] += channel;
  return {load, {.domain = part}};
}

/// The bytes from a row of the values to the next, if they are read in place.
std::int64_t pitch_of_values(const Listing& listing, const Hook& load) {
  if (!listing.has_values()) return 0;
  const expr::Instruction& values = load.program.code[load.program.outputs[1]];
  if (values.op != expr::Op::input || load.inputs[values.immediate].strides[kX] != 1) return 0;
  return load.inputs[values.immediate].strides[kY] * size_of(values.type);
}

void add_tile(const Listing& listing, const Routine& routine, const Box& tile, Stretch stretch) {
  const PerLabelKernels kernels = find_per_label(listing);
  const Index strides = listing.frame_strides();
  const int kind = label_rows::kind_of(listing.label_type);
  const Index& origin = routine.domain.start;
  Interpreter interpreter(routine);
  const Buffer room = allocate_host(PixelType::uint8, {1, 1, routine.block, sizeof(Patch), 1});
  auto* const patches = room.data<Patch>();
  each_row(tile, [&](const Row& row) {
    for (const Axis axis : {kT, kZ, kY}) stretch.start[axis] = origin[axis] + row[axis];
    stretch.tag = label_rows::tag_of(stretch.start[kT] * strides[kT] +
                                         stretch.start[kZ] * strides[kZ] + origin[kC] * strides[kC],
                                     listing.frames.has(kC) ? 0 : origin[kC], 0);
    for (std::int64_t x = tile.start[kX]; x < tile.end(kX); x += routine.block) {
      const std::int64_t count = std::min(routine.block, tile.end(kX) - x);
      interpreter.evaluate(row, {x, count});
      const std::int64_t found = kernels.find(interpreter.output(0), count, kind, patches);
      if (found == 0) continue;
      stretch.start[kX] = origin[kX] + x;
      if (listing.has_values()) stretch.values = interpreter.output(1);
      if (listing.flags > 0) {
        stretch.flags = reinterpret_cast<const std::uint16_t*>(
            interpreter.output(listing.has_values() ? 2 : 1));
      }
      kernels.add(stretch, {patches, patches + found});
    }
  });
}

void run_per_label(const Listing& listing, const Pass& pass) {
  const label_rows::Fields fields(listing);
  const std::int64_t channels = pass.domain.shape[kC];
  const std::int64_t threads = threads_for(sample_count(pass.domain.shape), 2);
  const Tiling tiling(
      {{}, pass.domain.shape},
      leading_voxels(pass.domain.shape, kTaskSamples * std::min<std::int64_t>(channels, 4)), {},
      threads);
  const std::int64_t ahead = kRowsAhead * pitch_of_values(listing, pass.load);
  std::mutex mutex;
  share(tiling.count() * channels, threads, [&](Tasks& tasks) {
    LabelTable table(fields);
    while (const auto task = tasks.next()) {
      add_tile(listing, routine_for(pass, *task % channels), tiling[*task / channels],
               {.fields = fields, .table = table, .ahead = ahead});
    }
    const std::lock_guard lock(mutex);
    listing.rows.push_back(table.rows());
  });
}

const Runs<Listing> kRuns(&run_per_label);

}  // namespace
}  // namespace voxmill::cpu
