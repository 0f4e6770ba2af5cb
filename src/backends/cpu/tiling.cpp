#include "backends/cpu/tiling.hpp"

#include <algorithm>

#include "backends/cpu/simd/kernels.hpp"

namespace voxmill::cpu {
namespace {

constexpr std::array<Axis, 4> kCutAxes{kT, kZ, kY, kX};

/// The length of a tile if `length` is cut in `parts`. Along x, tiles start on cache lines.
std::int64_t part_of(std::int64_t length, std::int64_t parts, Axis axis) {
  const std::int64_t part = divide_up(length, parts);
  return axis == kX && part > kGroup ? std::min(length, round_up(part, kGroup)) : part;
}

std::int64_t tile_count(const Shape& shape, const Shape& tile) {
  std::int64_t count = 1;
  for (const Axis axis : kCutAxes) count *= divide_up(shape[axis], tile[axis]);
  return count;
}

/// In samples of one thread.
double duration(const Shape& shape, const Shape& tile, const Index& halo, std::int64_t threads) {
  // Threads do not run equally fast, so the last one is expected to end part of a tile late.
  double total = static_cast<double>(divide_up(tile_count(shape, tile), threads)) + 0.25;
  for (const Axis axis : kCutAxes) {
    const std::int64_t row_setup = axis == kX ? divide_up(2 * kGroup, shape[kC]) : 0;
    total *= static_cast<double>(tile[axis] + halo[axis] + row_setup);
  }
  return total;
}

}  // namespace

Tiling::Tiling(const Box& box, const Shape& largest, const Index& halo, std::int64_t threads)
    : box_(box), tile_(box.shape) {
  for (const Axis axis : kCutAxes) {
    tile_[axis] = part_of(box.shape[axis], divide_up(box.shape[axis], largest[axis]), axis);
  }
  // Keep cutting along the axis where it costs least, and remember the best seen.
  const auto time = [&](const Shape& tile) { return duration(box.shape, tile, halo, threads); };
  Shape tile = tile_;
  while (threads > 1 && tile_count(box.shape, tile) < 8 * threads) {
    Shape next = tile;
    for (const Axis axis : kCutAxes) {
      const std::int64_t least = axis == kX ? kGroup : 1;
      if (tile[axis] <= least) continue;
      Shape cut = tile;
      cut[axis] = part_of(box.shape[axis], divide_up(box.shape[axis], tile[axis] - least), axis);
      if (cut != tile && (next == tile || time(cut) < time(next))) next = cut;
    }
    if (next == tile) break;
    tile = next;
    if (time(tile) < time(tile_)) tile_ = tile;
  }
}

std::int64_t Tiling::count() const { return tile_count(box_.shape, tile_); }

Box Tiling::operator[](std::int64_t number) const {
  Box tile = box_;
  for (const Axis axis : {kX, kY, kZ, kT}) {
    const std::int64_t parts = divide_up(box_.shape[axis], tile_[axis]);
    tile.start[axis] += number % parts * tile_[axis];
    tile.shape[axis] = std::min(tile_[axis], box_.end(axis) - tile.start[axis]);
    number /= parts;
  }
  return tile;
}

OutputMap::OutputMap(const Pass& pass)
    : data_(pass.output.address()), strides_(dense_strides(pass.output.shape)) {
  for (const Axis axis : kAllAxes) {
    strides_[axis] *= size_of(pass.output.type);
    origin_ -= pass.offset[axis] * strides_[axis];
  }
}

Shape leading_voxels(const Shape& shape, std::int64_t samples) {
  return leading_part(shape, std::max(samples, shape[kC]));
}

}  // namespace voxmill::cpu
