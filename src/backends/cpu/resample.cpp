// Resampling: a band of rows goes through the planes, along y and x once for each plane of the
// input and along z for each of the output.
#include <cmath>
#include <cstring>

#include "backends/cpu/frames.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/cpu/plane_storer.hpp"
#include "backends/cpu/resampler.hpp"

namespace voxmill::cpu {
namespace {

using pattern::Resample;

constexpr std::int64_t kRowBytes = 16 << 10;
// Of all the planes of a tile that are held at once.
constexpr std::int64_t kPlanesBytes = 256 << 10;
// A tile that takes one channel after another has at most this many planes.
constexpr std::int64_t kCompetingPlanes = 16;

Tiling cut(const Resample& resample, const Shape& shape, std::int64_t threads) {
  const std::int64_t voxel = shape[kC] * size_of(resample.type);
  const pattern::Sampling& x = resample.along(kX);
  const double spread = std::max({std::abs(x.step), static_cast<double>(x.width()) / 4, 1.0});
  Shape largest = shape;
  largest[kT] = 1;
  if (resample.argmax) largest[kZ] = std::min(shape[kZ], kCompetingPlanes);
  const std::int64_t held = resample.along(kZ).width() + (resample.argmax ? 2 * largest[kZ] : 2);
  const std::int64_t plane = (resample.argmax ? 2 : 1) * kPlanesBytes / held;
  const std::int64_t row = std::min(kRowBytes, plane) / voxel;
  largest[kX] =
      std::clamp<std::int64_t>(std::llround(static_cast<double>(row) / spread), 1, shape[kX]);
  largest[kY] = std::max<std::int64_t>(plane / (largest[kX] * voxel), 1);
  Index halo{};
  for (const Axis axis : {kZ, kY}) {
    const double step = std::max(std::abs(resample.along(axis).step), 0.25);
    halo[axis] = std::llround(static_cast<double>(resample.along(axis).width() - 1) / step);
  }
  return {{{}, shape}, largest, halo, threads};
}

std::int64_t threads_of(const Pass& pass) {
  return threads_for(sample_count(pass.domain.shape) + sample_count(pass.output.shape), 2);
}

std::int64_t plane_bytes(const Resample& resample, const Shape& tile) {
  return tile[kY] * tile[kX] * tile[kC] * size_of(resample.type);
}

void run_channels_together(const Resample& resample, const Pass& pass) {
  const Routines routines(pass, 1);
  const ResampleKernels kernels = find_resampling(resample.type);
  const Tiling tiling = cut(resample, pass.output.shape, threads_of(pass));
  share(tiling.count(), threads_of(pass), [&](Tasks& tasks) {
    Resampler resampler(resample, pass, pass.load, routines.load, tiling.tile());
    PlaneStorer storer(pass, routines.store, resample.type);
    const Scratch sums(plane_bytes(resample, tiling.tile()) + 2 * kChunk);
    while (const auto task = tasks.next()) {
      const Box tile = tiling[*task];
      const std::int64_t bytes = plane_bytes(resample, tile.shape);
      resampler.start(tile);
      resampler.choose_frame(tile.start[kT]);
      for (std::int64_t z = 0; z < tile.shape[kZ]; ++z) {
        const Blend& planes = resampler.planes(z);
        std::byte* plane = sums.data();
        if (resample.along(kZ).blends()) {
          kernels.across(planes, plane, bytes);
        } else if (!planes.rows.empty()) {
          plane = const_cast<std::byte*>(planes.rows[0]);  // What is outside stays so.
        }
        resampler.fill_outside(z, plane);
        storer.store(tile, z, plane, run_of(tile).count);
      }
    }
  });
}

void run_argmax(const Resample& resample, const Pass& pass, std::int64_t t) {
  const std::pair<Hook, Box> frames = channels_as_frames(pass, t);
  const Routine load(frames.first, {.domain = frames.second});
  const Routine store(pass.store, {.domain = {{}, pass.output.shape}, .results = 1});
  const ResampleKernels kernels = find_resampling(resample.type);
  Shape shape = pass.output.shape;
  shape[kT] = 1;
  const Tiling tiling = cut(resample, shape, threads_of(pass));
  const std::int64_t pitch = pitch_for(plane_bytes(resample, tiling.tile()) + kChunk);
  share(tiling.count(), threads_of(pass), [&](Tasks& tasks) {
    Resampler resampler(resample, pass, frames.first, load, tiling.tile());
    PlaneStorer storer(pass, store, resample.type);
    const Scratch best(tiling.tile()[kZ] * pitch);
    const Scratch numbers(tiling.tile()[kZ] * pitch);
    while (const auto task = tasks.next()) {
      Box tile = tiling[*task];
      tile.start[kT] = t;
      const std::int64_t bytes = plane_bytes(resample, tile.shape);
      resampler.start(tile);
      std::memset(numbers.data(), 0, tile.shape[kZ] * pitch);
      for (std::int64_t channel = 0; channel < resample.channels; ++channel) {
        resampler.choose_frame(channel);
        for (std::int64_t z = 0; z < tile.shape[kZ]; ++z) {
          std::byte* own = best.data() + z * pitch;
          if (channel == 0) {
            kernels.across(resampler.planes(z), own, bytes);
          } else {
            kernels.compete(resampler.planes(z), channel, own, numbers.data() + z * pitch, bytes);
          }
        }
      }
      for (std::int64_t z = 0; z < tile.shape[kZ]; ++z) {
        resampler.fill_outside(z, numbers.data() + z * pitch);
        storer.store(tile, z, numbers.data() + z * pitch, tile.shape[kX]);
      }
    }
  });
}

void run(const Resample& resample, const Pass& pass) {
  if (!resample.argmax) return run_channels_together(resample, pass);
  for (std::int64_t t = 0; t < pass.output.shape[kT]; ++t) run_argmax(resample, pass, t);
}

const Runs<Resample> kRuns(&run);

}  // namespace
}  // namespace voxmill::cpu
