// Ranks of large windows (kernels/sheet.cl and kernels/sliding.cl).
#include <algorithm>
#include <bit>

#include "backends/gpu/layouts.hpp"
#include "backends/gpu/rank/methods.hpp"

namespace voxmill::gpu {
namespace {

/// Numbers of 16 bits serve a sheet up to this.
constexpr std::int64_t kSmallSheet = 65535;
/// Sheets that overflow local memory take about this much for each sample of the domain.
constexpr std::int64_t kScratchBytes = 8;

struct Sheet {
  Sheet(const Members& members, const Shape& outputs, int block)
      : tile(outputs), shape(members.cover(outputs)), threads(block) {}

  std::int64_t samples() const { return sample_count(shape); }
  PixelType number() const {
    return samples() <= kSmallSheet ? PixelType::uint16 : PixelType::uint32;
  }
  /// The cells of each array, one at least past the samples.
  std::int64_t room() const { return divide_up(samples() + 1, 16) * 16; }
  std::int64_t array_bytes() const { return room() * (2 * size_of(number()) + 1); }
  std::int64_t counts() const { return 17 * threads + threads / 16; }
  std::int64_t local_bytes() const {
    return counts() * size_of(number()) + (is_local ? array_bytes() : 0);
  }

  Shape tile;
  Shape shape;
  int threads;
  bool is_local = true;
};

// A thread searches the order in shorter strides than a processor's vector, so tiles are smaller:
// whole warps across a plane, and little more than the window in a volume. Few sizes of tile, and
// so few kernels, serve all images.
Shape largest_tile(const Members& members, Shape output) {
  const auto axes = kAxisCount - std::ranges::count(members.shape, 1);
  for (const Axis axis : kAllAxes) {
    const std::int64_t side = members.shape[axis];
    const std::int64_t most = axes == 2 ? 32 * divide_up(5 * side / 4, 32) : 4 * divide_up(side, 4);
    output[axis] = std::bit_ceil<std::uint64_t>(output[axis]);
    if (axes > 1) output[axis] = std::min(output[axis], most);
  }
  return output;
}

Sheet sheet_for(const Members& members, const Shape& shape, const Limits& limits) {
  const Shape output = largest_tile(members, shape);
  Sheet sheet(members, sorted_tile(members, output, kSmallSheet), 256);
  // A sheet that has a multiprocessor to itself needs more threads to hide its waits.
  const bool is_alone =
      2 * sheet.local_bytes() > limits.local_bytes && limits.local_bytes > 64 << 10;
  const int threads = is_alone ? std::min(limits.threads, 512) : 256;
  const std::int64_t spare = limits.local_bytes - 2 * Sheet(members, kOneSample, threads).counts();
  const Sheet local(members, sorted_tile(members, output, spare / 5 - 16), threads);
  if (local.local_bytes() <= limits.local_bytes) return local;
  sheet.is_local = false;
  return sheet;
}

// The axis with the shortest edges. Along x, threads would not read or write side by side.
Axis sliding_axis(const Members& members, const Shape& tile) {
  return std::ranges::min(std::array{kY, kZ, kT, kX}, {}, [&](Axis axis) {
    return tile[axis] == 1 ? 4 * members.count
                           : std::ssize(members.runs(axis)) * (axis == kX ? 2 : 1);
  });
}

}  // namespace

void rank_by_sorting(GpuDevice& device, const Pass& pass, const pattern::Rank& rank,
                     const Members& members) {
  const Sheet sheet = sheet_for(members, pass.output.shape, device.limits());
  const Axis along = sliding_axis(members, sheet.tile);
  const Index strides = dense_strides(sheet.shape);
  std::vector<std::int32_t> runs;
  for (const auto& [start, length] : members.runs(along)) {
    runs.push_back(static_cast<std::int32_t>(dot(start, strides)));
    runs.push_back(static_cast<std::int32_t>(runs.back() + length * strides[along]));
  }
  const std::int64_t lines = sample_count(sheet.tile) / sheet.tile[along];
  const std::int64_t tiles = Grid({{}, pass.output.shape}, sheet.tile).count();

  Launch launch(pass, {"sheet.cl", "sliding.cl"}, key_word(rank.type));
  launch.set_border(rank.border, rank.outside);
  for (const Axis axis : {kT, kZ, kY, kX}) launch.dimensions.push_back(launch.dimension(axis));
  launch.dimensions.push_back(launch.plain_dimension(kC));
  launch.grid = {tiles, sheet.threads, static_cast<int>(sheet.local_bytes()), 1024 / sheet.threads};
  if (!sheet.is_local) {
    const std::int64_t bytes = kScratchBytes * sample_count(pass.domain.shape);
    launch.grid.blocks = std::clamp<std::int64_t>(
        bytes / sheet.array_bytes(), 1, std::min<std::int64_t>(tiles, 4 * device.limits().units));
    launch.table =
        device.allocate(PixelType::uint8, {1, 1, launch.grid.blocks, sheet.array_bytes(), 1});
  }
  launch.attach("runs", device.upload(PixelType::int32, std::as_bytes(std::span(runs))));
  launch.define_type("Number", sheet.number());
  launch.define("IS_LOCAL", sheet.is_local ? 1 : 0);
  launch.define("KEY_BITS", std::int64_t{8} * size_of(rank.type));
  launch.define("TILE", sheet.tile);
  launch.define("SHEET", sheet.shape);
  launch.define("FIRST", members.first);
  launch.define("SAMPLES", sheet.samples());
  launch.define("ROOM", sheet.room());
  launch.define("COUNTS", sheet.counts());
  launch.define("SPAN", dot(members.shape, strides) - dot(kOneSample, strides) + 1);
  launch.define("ALONG", along);
  launch.define("STEP", strides[along]);
  launch.define("BAND",
                divide_up(sheet.tile[along], std::max<std::int64_t>(sheet.threads / lines, 1)));
  launch.number("run_count", std::ssize(runs) / 2);
  launch.number("rank", rank.rank);
  launch.number("likely", rank.rank * sheet.samples() / members.count);
  launch.number("tiles", tiles);
  launch.number("blocks", launch.grid.blocks);
  device.submit(launch);
}

}  // namespace voxmill::gpu
