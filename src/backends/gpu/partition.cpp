#include "voxmill/graph/operators/partition.hpp"

#include "backends/gpu/patterns.hpp"

namespace voxmill::gpu {
namespace {

void run_partition(const pattern::Partition& partition, GpuDevice& device, const Pass& pass) {
  const bool is_split = partition.parts == 2;
  Launch launch(pass, {"sums.cl", "weights.cl", is_split ? "split.cl" : "partition.cl"},
                PixelType::int64);
  for (const Axis axis : {kT, kZ, kY, kC}) launch.dimensions.push_back(launch.dimension(axis));
  launch.dimensions = collapse(std::move(launch.dimensions));
  launch.dimensions.push_back(launch.dimension(kX));

  const std::int64_t lines = sample_count(pass.domain.shape) / partition.length;
  const auto rows = [&](PixelType type, std::int64_t count) {
    return device.allocate(type, {1, lines, count, partition.length, 1});
  };
  if (!is_split) {
    launch.attach("running", rows(PixelType::uint64, 2));
    launch.attach("scores", rows(PixelType::float64, 2));
    launch.attach("befores", rows(PixelType::int32, partition.parts - 1));
    launch.number("parts", partition.parts);
  }
  launch.grid.blocks = lines;
  launch.grid.threads = device.limits().threads;
  launch.grid.local_bytes = (is_split ? 8 : 20) * launch.grid.threads + 8;
  device.submit(launch);
}

const Runs<pattern::Partition> kRuns(&run_partition);

}  // namespace
}  // namespace voxmill::gpu
