#include <algorithm>

#include "backends/gpu/layouts.hpp"
#include "backends/gpu/patterns.hpp"
#include "voxmill/graph/operators/correlation.hpp"

namespace voxmill::gpu {
namespace {

using pattern::Correlation;

bool suits_march(const Correlation& box) {
  constexpr std::int64_t kMostWeightBytes = 1024;
  const Index reach = box.reach();
  return std::ssize(box.weights) * size_of(box.type) <= kMostWeightBytes &&
         (reach[kT] == 0 || reach[kZ] == 0) && reach[kT] + reach[kZ] <= 4 &&
         std::ranges::max(reach) <= 8;
}

void run_march(const Correlation& box, GpuDevice& device, const Pass& pass) {
  const Index reach = box.reach();
  const Axis axis = march_axis(reach, pass.output.shape);
  const bool is_slim = box.type == PixelType::float32 && reach[axis] <= 2 &&
                       device.hardware().kind != Hardware::Kind::emulated;
  const bool is_single = reach[axis] == 0 && pass.output.shape[axis] == 1;
  const int deep_blocks = is_slim && std::ranges::max(reach) == 1 ? 3 : 2;
  const MarchTile tile{.threads = 256,
                       .width = 64,
                       .rows = is_slim                          ? 8
                               : box.type == PixelType::float32 ? 4
                                                                : 2,
                       .pitch = 64 + 2 * static_cast<int>(reach[kX]),
                       .resident_blocks = reach[axis] == 0 ? 4 : deep_blocks};
  Launch launch(pass, {"march.cl", "small_correlation.cl"}, box.type);
  launch.set_border(box.border, box.outside);
  lay_march(launch, tile, axis, reach, device.limits());
  std::vector<std::int64_t> used(divide_up(std::ssize(box.weights), 30));
  for (std::size_t k = 0; k < box.weights.size(); ++k) {
    if (box.weights[k] != 0) used[k / 30] |= 1 << k % 30;
  }
  launch.weights = box.weights;
  launch.define("USED", used);
  launch.define("SIZE", std::array{box.shape[axis], box.shape[kY], box.shape[kX]});
  launch.define("BEFORE", std::array{box.before[axis], box.before[kY], box.before[kX]});
  launch.define("TERMS", 1);
  launch.define("IS_SINGLE", is_single ? 1 : 0);
  launch.grid.local_bytes = (is_single ? 1 : 2) * tile.staged_cells(reach[kY]) * size_of(box.type);
  device.submit(launch);
}

// Each column of the box in turn, as `chunks` of `chunk` weights that are padded to whole quads.
std::vector<double> by_columns(const Correlation& box, std::int64_t chunks, std::int64_t chunk) {
  const std::int64_t padded = divide_up(chunk, 4) * 4;
  std::vector<double> weights;
  for (Index at{}; at[kT] < box.shape[kT]; ++at[kT]) {
    for (at[kZ] = 0; at[kZ] < box.shape[kZ]; ++at[kZ]) {
      for (at[kX] = 0; at[kX] < box.shape[kX]; ++at[kX]) {
        for (std::int64_t k = 0; k < chunks * padded; ++k) {
          at[kY] = k / padded * chunk + k % padded;
          weights.push_back(box.weight(at));
        }
      }
    }
  }
  return weights;
}

void run_bands(const Correlation& box, GpuDevice& device, const Pass& pass) {
  constexpr int kWidth = 64;
  constexpr int kPitch = 80;
  const int size = size_of(box.type);
  const int rows = 64 / size;
  const int tall = 256 / kWidth * rows;
  // The fewest chunks of at most 16 taps, with the least padding.
  const std::int64_t chunks = divide_up(box.shape[kY], 16);
  const std::int64_t chunk = divide_up(box.shape[kY], chunks);
  const std::int64_t room = std::min(device.limits().local_bytes, 96 << 10) / size / kPitch - tall;
  const std::int64_t band = std::min(chunks, room / chunk) * chunk;

  Launch launch(pass, {"large_correlation.cl"}, box.type);
  launch.set_border(box.border, box.outside);
  for (const Axis axis : {kT, kZ, kY, kX}) launch.dimensions.push_back(launch.dimension(axis));
  launch.dimensions.push_back(launch.plain_dimension(kC));
  const Shape& shape = pass.output.shape;
  const std::int64_t tiles_x = divide_up(shape[kX], kWidth);
  const std::int64_t tiles_y = divide_up(shape[kY], tall);
  launch.define("TILE_X", kWidth);
  launch.define("ROWS", rows);
  launch.define("PITCH", kPitch);
  launch.define("CHUNK", chunk);
  launch.define("BAND", band);
  launch.define("HAS_ZEROS", std::ranges::count(box.weights, 0) > 0 ? 1 : 0);
  launch.define("SURE_TAPS", box.shape[kY] - (chunks - 1) * chunk);
  launch.number("tiles_x", tiles_x);
  launch.number("tiles_y", tiles_y);
  launch.number("times", box.shape[kT]);
  launch.number("depth", box.shape[kZ]);
  launch.number("height", chunks * chunk);
  launch.number("width", box.shape[kX]);
  launch.number("before_t", box.before[kT]);
  launch.number("before_z", box.before[kZ]);
  launch.number("before_y", box.before[kY]);
  launch.number("before_x", box.before[kX]);
  launch.table = device.upload_weights(box.type, by_columns(box, chunks, chunk));
  launch.grid = {tiles_x * tiles_y * shape[kT] * shape[kZ] * shape[kC], 256,
                 static_cast<int>((tall + band) * kPitch * size), 3};
  device.submit(launch);
}

void run(const Correlation& box, GpuDevice& device, const Pass& pass) {
  (suits_march(box) ? run_march : run_bands)(box, device, pass);
}

const Runs<Correlation> kRuns(&run);

}  // namespace
}  // namespace voxmill::gpu
