#include "voxmill/graph/operators/resample.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "backends/gpu/patterns.hpp"
#include "core/key.hpp"

namespace voxmill::gpu {
namespace {

using pattern::Resample;

// Eight times as many as a multiprocessor holds.
constexpr std::int64_t kThreadsPerUnit = 1 << 14;
constexpr std::int64_t kChannelRun = 8;

// The tables of kernels/sampling.cl.
struct Tables {
  void add(const pattern::TapTable& table) {
    const std::int64_t count = std::ssize(table.first);
    for (std::int64_t i = 0; i < count; ++i)
      firsts.push_back(i >= table.begin && i < table.end ? table.first[i] : ~table.first[i]);
    for (std::int64_t k = 0; k < table.width && !table.weights.empty(); ++k) {
      for (std::int64_t i = 0; i < count; ++i)
        weights.push_back(table.weights[i * table.width + k]);
    }
  }

  std::vector<std::int64_t> firsts;
  std::vector<double> weights;
};

// They take longer to make than a kernel to run, so they are found by what they are made from.
void attach_taps(Launch& launch, GpuDevice& device, const Resample& resample, const Pass& pass,
                 std::span<const Axis> axes) {
  std::string key;
  for (const Axis axis : axes) {
    const auto& [length, start, step, kind, smoothing, border, extends] = resample.along(axis);
    append_bytes(key, length, start, step, kind, border, extends, pass.domain.start[axis],
                 pass.offset[axis], pass.output.shape[axis], smoothing.size());
    for (const double weight : smoothing) append_bytes(key, weight);
  }
  Tables tables;
  const auto made = [&]() -> Tables& {
    if (!tables.firsts.empty()) return tables;
    for (const Axis axis : axes) {
      const std::int64_t origin = pass.domain.start[axis];
      tables.add(
          resample.along(axis).taps(origin + pass.offset[axis], pass.output.shape[axis], origin));
    }
    tables.weights.push_back(0);  // No buffer is empty.
    return tables;
  };
  const PixelType type = resample.blends() ? resample.type : PixelType::float32;
  append_bytes(key, type);
  launch.attach("firsts", device.remembered(key + "firsts", [&] {
    return device.upload(PixelType::int64, std::as_bytes(std::span(made().firsts)));
  }));
  launch.attach("weights", device.remembered(key + "weights", [&] {
    return device.upload_weights(type, made().weights);
  }));
}

bool has_outside(const Resample& resample, const Pass& pass) {
  return std::ranges::any_of(pattern::kResampleOrder, [&](Axis axis) {
    const std::int64_t from = pass.domain.start[axis] + pass.offset[axis];
    const std::int64_t to = from + pass.output.shape[axis];
    const auto [begin, end] = resample.along(axis).inside(to);
    return begin > from || end < to;
  });
}

// Sets up kernels/sampling.cl.
void lay_sampling(Launch& launch, GpuDevice& device, const Resample& resample, const Pass& pass) {
  for (const Axis axis : kAllAxes) launch.dimensions.push_back(launch.dimension(axis));
  launch.set_border(Border::constant, resample.outside);
  std::array<std::int64_t, 4> taps{1};
  std::array<std::int64_t, 4> weighted{};
  for (const Axis axis : pattern::kResampleOrder) {
    taps[axis] = resample.along(axis).width();
    weighted[axis] = resample.along(axis).blends() ? 1 : 0;
  }
  std::int64_t stride = pass.load.inputs.empty() ? 0 : pass.load.inputs[0].strides[kX];
  for (const Buffer& input : pass.load.inputs) {
    if (input.strides[kX] != stride || stride < 0 || stride > 4) stride = 0;
  }
  launch.define("TAPS", taps);
  launch.define("WEIGHTED", weighted);
  launch.define("MOST_TAPS", std::ranges::max(taps));
  launch.define("BLENDS", resample.blends() ? 1 : 0);
  launch.define("X_STRIDE", stride);
  launch.define("HAS_OUTSIDE", has_outside(resample, pass) ? 1 : 0);
  attach_taps(launch, device, resample, pass, std::array{kZ, kY, kX});
}

// A block for each tile of `threads` in each slab of each time point.
void lay_slabs(Launch& launch, const Shape& shape, std::int64_t threads, std::int64_t slab) {
  const std::int64_t tiles = divide_up(threads, launch.grid.threads);
  launch.number("tiles", tiles);
  launch.number("slab", slab);
  launch.number("slabs", divide_up(shape[kZ], slab));
  launch.grid.blocks = tiles * divide_up(shape[kZ], slab) * shape[kT];
}

std::int64_t taps_in_a_plane(const Resample& resample) {
  return resample.along(kY).width() * resample.along(kX).width();
}

bool is_interleaved(const Pass& pass) {
  return std::ranges::any_of(pass.load.inputs, [](const Buffer& input) {
    return input.strides[kC] != 0 && std::abs(input.strides[kC]) < std::abs(input.strides[kX]);
  });
}

bool is_emulated(const GpuDevice& device) {
  return device.hardware().kind == Hardware::Kind::emulated;
}

void run_columns(const Resample& resample, GpuDevice& device, const Pass& pass) {
  Launch launch(pass, {"sampling.cl", "resample.cl"}, resample.type);
  lay_sampling(launch, device, resample, pass);
  const Shape& shape = pass.output.shape;
  // Few taps wait for memory, and need several columns to keep it busy. Many leave it idle.
  const bool is_light = taps_in_a_plane(resample) <= 4;
  const int columns = !is_light || shape[kY] < 4 ? 1 : is_emulated(device) ? 2 : 4;
  launch.define("COLUMNS", columns);
  launch.define("AHEAD", is_light || shape[kZ] == 1 ? 0 : 2);
  launch.define("HAS_CHANNELS", shape[kC] > 1 ? 1 : 0);
  // The output is interleaved. If the input is not, a warp takes a few channels of a few voxels.
  const std::int64_t run =
      is_interleaved(pass) || shape[kC] < 2 * kChannelRun ? shape[kC] : kChannelRun;
  const std::int64_t runs = divide_up(shape[kC], run);
  launch.number("channel_run", run);
  launch.number("channel_runs", runs);
  const std::int64_t threads = divide_up(shape[kY], columns) * shape[kX] * run * runs;

  // Every slab resamples its first planes afresh, but too few leave multiprocessors idle.
  const pattern::Sampling& z = resample.along(kZ);
  const double step = std::max(std::abs(z.step), is_light ? 1 : 0.25);
  const std::int64_t least = 1 + std::llround(8 * static_cast<double>(z.width() - 1) / step);
  const std::int64_t slabs =
      divide_up(kThreadsPerUnit * device.limits().units, threads * shape[kT]);
  lay_slabs(launch, shape, threads, std::max(divide_up(shape[kZ], slabs), least));
  device.submit(launch);
}

void run_argmax(const Resample& resample, GpuDevice& device, const Pass& pass) {
  Launch launch(pass, {"sampling.cl", "resample_argmax.cl"}, resample.type);
  lay_sampling(launch, device, resample, pass);
  const Shape& shape = pass.output.shape;
  const int lanes = is_interleaved(pass) && resample.channels >= 16 ? 4 : 1;
  const int planes = shape[kZ] == 1 ? 1 : is_emulated(device) ? 2 : lanes > 1 ? 8 : 4;
  const bool is_light = taps_in_a_plane(resample) <= 4;
  const int columns = !is_light ? 1 : is_emulated(device) || resample.channels < 7 ? 2 : 4;
  launch.define("LANES", lanes);
  launch.define("PLANES", planes);
  launch.define("COLUMNS", columns);
  launch.define("AHEAD", 0);
  launch.grid.threads = 128;
  if (lanes > 1) {
    launch.grid.local_bytes =
        2 * planes * launch.grid.threads / lanes * (lanes + 1) * size_of(resample.type);
  }
  lay_slabs(launch, shape, shape[kY] * shape[kX] * lanes, planes);
  device.submit(launch);
}

void run_long(const Resample& resample, GpuDevice& device, const Pass& pass, Axis axis) {
  Launch launch(pass, {"resample_long.cl"}, resample.type);
  launch.set_border(Border::constant, resample.outside);
  for (const Axis other : kAllAxes) {
    if (other == axis) launch.define("ALONG", std::ssize(launch.dimensions));
    if (other == axis || pass.output.shape[other] > 1)
      launch.dimensions.push_back(launch.dimension(other));
  }
  launch.number("taps", resample.along(axis).width());
  attach_taps(launch, device, resample, pass, {&axis, 1});
  launch.grid.blocks = divide_up(sample_count(pass.output.shape), launch.grid.threads);
  device.submit(launch);
}

void run(const Resample& resample, GpuDevice& device, const Pass& pass) {
  if (const std::optional<Axis> axis = resample.long_axis())
    return run_long(resample, device, pass, *axis);
  (resample.argmax ? run_argmax : run_columns)(resample, device, pass);
}

const Runs<Resample> kRuns(&run);

}  // namespace
}  // namespace voxmill::gpu
