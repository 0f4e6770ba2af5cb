#include "voxmill/graph/operators/moments.hpp"

#include "backends/gpu/patterns.hpp"

namespace voxmill::gpu {
namespace {

using pattern::Moments;

void run_moments(const Moments& /*moments*/, GpuDevice& device, const Pass& pass) {
  Launch launch(pass, {"moments.cl"}, PixelType::float32);
  for (const Axis axis : {kT, kZ, kX, kC}) launch.dimensions.push_back(launch.dimension(axis));
  launch.dimensions = collapse(std::move(launch.dimensions));
  launch.dimensions.insert(launch.dimensions.begin(), launch.dimension(kY));

  const std::int64_t rows = pass.domain.shape[kY];
  const std::int64_t columns = sample_count(pass.domain.shape) / rows;
  launch.grid.threads = 128;
  launch.grid.resident_blocks = 8;
  const std::int64_t blocks = divide_up(columns, launch.grid.threads);
  launch.define("RUN", Moments::kRun);
  launch.number("columns", columns);
  launch.number("blocks_per_run", blocks);
  launch.number("skipped", (pass.domain.start[kY] + pass.offset[kY]) % 3);
  launch.grid.blocks = blocks * divide_up(rows, Moments::kRun);
  device.submit(launch);
}

const Runs<Moments> kRuns(&run_moments);

}  // namespace
}  // namespace voxmill::gpu
