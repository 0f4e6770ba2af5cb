// The gather pattern: tiles of the result whose part of the source stays in the cache.
#include "backends/cpu/simd/gather.hpp"

#include <cmath>

#include "backends/cpu/hooks.hpp"
#include "backends/cpu/passes.hpp"

namespace voxmill::cpu {
namespace {

using pattern::Gather;

// Whether a plane of the result reads several of the source.
bool crosses_planes(const Gather& gather) {
  return gather.taps(2) > 1 || gather.map[2][0] != 0 || gather.map[2][1] != 0 ||
         std::ranges::any_of(gather.pushes,
                             [](const Gather::Vector& push) { return push[2] != 0; });
}

// `tile` counts from the start of the whole result.
GatherSource source_for(const Gather& gather, const Table& table, const Box& tile) {
  Box part = gather.table_for(tile, 0).value();
  for (const Axis axis : kAllAxes) {
    const std::int64_t last = table.start[axis] + table.buffer.shape[axis] - 1;
    const std::int64_t end = std::clamp(part.end(axis) - 1, table.start[axis], last) + 1;
    part.start[axis] = std::clamp(part.start[axis], table.start[axis], last);
    part.shape[axis] = end - part.start[axis];
  }
  const Buffer samples = table.buffer.crop(relative(part, table.start));
  const std::int64_t size = size_of(samples.type);
  GatherSource source{.gather = &gather,
                      .data = samples.address(),
                      .type = samples.type,
                      .channels = samples.shape[kC],
                      .channel_stride = samples.strides[kC] * size};
  Index last{};
  for (const Axis axis : kAllAxes)
    last[axis] = table.buffer.strides[axis] > 0 ? table.buffer.shape[axis] - 1 : 0;
  source.room = table.buffer.address(last) + size - source.data;

  // What the next plane will read is new to the cache, or without planes what later rows will.
  const int forward = tile.shape[kZ] > 1 && crosses_planes(gather) ? 2 : 1;
  const double lead = forward == 2 ? 2 : 8;
  for (int k = 0; k < 3; ++k) {
    const Axis axis = Gather::axis(k);
    source.first[k] = part.start[axis];
    source.length[k] = part.shape[axis];
    source.stride[k] = samples.strides[axis] * size;
    const double slope = gather.map[k][forward];
    const double half = (gather.taps(k) - 1) / 2.0;
    const double voxels = std::clamp(slope * (lead + half) + half, -64.0, 64.0);
    source.ahead += std::llround(voxels) * source.stride[k];
  }
  return source;
}

// The load hook's values for the first channel, which stand for all.
Routine values_of(const Pass& pass) {
  Hook load = pass.load;
  Box domain = pass.domain;
  domain.shape[kC] = 1;
  for (Buffer& input : load.inputs) input.shape[kC] = 1;
  return {load, {.domain = domain}};
}

void run(const Gather& gather, const Pass& pass) {
  const Box box{pass.offset, pass.output.shape};
  const Routine load = values_of(pass);
  const Routine store(pass.store, {.domain = {{}, box.shape}, .results = 1});
  const std::int64_t threads =
      threads_for(sample_count(box.shape), std::llround(gather.traits().operations / 8));
  const Shape largest = crosses_planes(gather) ? Shape{1, 32, 32, 512, box.shape[kC]}
                                               : Shape{1, 1, 256, 1024, box.shape[kC]};
  const Tiling tiling(box, largest, {}, threads);
  const std::int64_t longest = std::min(GatherRun::kLongest, load.block);
  const std::int64_t voxel_bytes = box.shape[kC] * size_of(gather.type);

  share(tiling.count(), threads, [&](Tasks& tasks) {
    Interpreter values(load);
    Storer storer(pass, store, gather.type, 1, 1, tiling.tile()[kX], false);
    while (const auto task = tasks.next()) {
      const Box tile = tiling[*task];
      Box whole = tile;
      for (const Axis axis : kAllAxes) whole.start[axis] += pass.domain.start[axis];
      const GatherSource source = source_for(gather, pass.tables[0], whole);
      const GatherKernel kernel = find_gather(source);
      each_row(tile, [&](const Row& row) {
        storer.store(row, run_of(tile), kY, 1, [&](std::size_t /*result*/, const Rows& rows) {
          for (std::int64_t done = 0; done < tile.shape[kX]; done += longest) {
            GatherRun part{.index = {static_cast<double>(whole.start[kX] + done),
                                     static_cast<double>(pass.domain.start[kY] + row[kY]),
                                     static_cast<double>(pass.domain.start[kZ] + row[kZ])},
                           .count = std::min(longest, tile.shape[kX] - done),
                           .results = rows.data + done * voxel_bytes};
            if (!gather.pushes.empty()) values.evaluate(row, {tile.start[kX] + done, part.count});
            for (std::size_t j = 0; j < gather.pushes.size(); ++j)
              part.values[j] = reinterpret_cast<const double*>(values.output(j));
            kernel(source, part);
          }
        });
      });
    }
  });
}

const Runs<Gather> kRuns(&run);

}  // namespace
}  // namespace voxmill::cpu
