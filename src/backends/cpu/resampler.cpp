#include "backends/cpu/resampler.hpp"

#include <cmath>

namespace voxmill::cpu {
namespace {

constexpr std::int64_t kRowsAhead = Lookahead::kDistance;

// The most bytes that `count` results take of a row of the domain.
std::int64_t row_bytes(const pattern::Resample& resample, const Shape& domain, std::int64_t count) {
  const pattern::Sampling& x = resample.along(kX);
  const double reach = std::abs(x.step) * static_cast<double>(count) + 2;
  const auto all = static_cast<double>(domain[kX]);
  const auto voxels =
      static_cast<std::int64_t>(x.border == Border::wrap ? all : std::min(reach, all));
  return (voxels + x.width()) * domain[kC] * size_of(resample.type) + kChunk;
}

}  // namespace

Resampler::Resampler(const pattern::Resample& resample, const Pass& pass, const Hook& load,
                     const Routine& routine, const Shape& largest)
    : resample_(resample),
      pass_(pass),
      interpreter_(routine),
      kernels_(find_resampling(resample.type)),
      size_(size_of(resample.type)),
      channels_(routine.domain.shape[kC]),
      rows_(resample.along(kY).width(), row_bytes(resample, routine.domain.shape, largest[kX])),
      planes_(resample.along(kZ).width(), largest[kY] * largest[kX] * channels_ * size_ + kChunk),
      blended_(row_bytes(resample, routine.domain.shape, largest[kX]) + kChunk) {
  if (const std::optional<int> input = load.program.copied_input())
    source_.emplace(load.inputs[*input], expr::Offset{}, Border::nearest);
}

void Resampler::start(const Box& tile) {
  for (const Axis axis : pattern::kResampleOrder) {
    if (tile.start[axis] == tile_.start[axis] && tile.shape[axis] == tile_.shape[axis]) continue;
    const std::int64_t origin = pass_.domain.start[axis];
    taps_[axis - kZ] = resample_.along(axis).taps(origin + pass_.offset[axis] + tile.start[axis],
                                                  tile.shape[axis], origin);
    if (axis == kX) along_x_ = RowSampler(taps(kX), resample_.type, channels_);
  }
  tile_ = tile;
}

void Resampler::choose_frame(std::int64_t t) {
  t_ = t;
  planes_.forget();
}

void Resampler::gather(Blend& blend, Axis axis, std::int64_t result, const auto& get) const {
  const pattern::TapTable& table = taps(axis);
  blend.rows.clear();
  blend.weights.clear();
  if (result < table.begin || result >= table.end) return;
  for (std::int64_t k = 0; k < table.width; ++k) {
    const double weight = table.weights.empty() ? 1 : table.weights[result * table.width + k];
    if (size_ == 4 ? static_cast<float>(weight) == 0 : weight == 0) continue;
    blend.rows.push_back(get(table.first[result] + k));
    blend.weights.push_back(weight);
  }
}

// Says which row will follow some way after this one, if the rows come in order.
void Resampler::announce(std::int64_t z, std::int64_t y) {
  const pattern::TapTable& rows = taps(kY);
  const std::int64_t end = rows.first.back() + rows.width;
  if (resample_.along(kY).step > static_cast<double>(rows.width)) return;
  y += std::min(kRowsAhead, std::abs(end - rows.first.front()));
  const Row row = y < end ? Row{t_, z, y} : Row{t_, z + 1, rows.first.front() + y - end};
  if (row[kZ] < pass_.domain.shape[kZ] && row[kY] < pass_.domain.shape[kY])
    interpreter_.announce(row, along_x_.run(), lookahead_);
}

void Resampler::make_plane(std::int64_t z, std::byte* plane) {
  const Run run = along_x_.run();
  const auto load = [&](std::int64_t y) {
    return rows_.get(y, [&](std::byte* room) -> const std::byte* {
      announce(z, y);
      if (source_) return source_->read({t_, z, y}, run, room);
      interpreter_.write({t_, z, y}, run, room, Target::padded);
      return room;
    });
  };
  rows_.forget();
  for (std::int64_t y = taps(kY).begin; y < taps(kY).end; ++y) {
    std::byte* out = plane + y * tile_.shape[kX] * channels_ * size_;
    if (taps(kY).weights.empty()) {
      along_x_(load(taps(kY).first[y]), out, lookahead_);
      continue;
    }
    gather(row_blend_, kY, y, load);
    kernels_.across(row_blend_, along_x_.copies() ? out : blended_.data(), run.count * size_);
    if (!along_x_.copies()) along_x_(blended_.data(), out, lookahead_);
  }
}

const Blend& Resampler::planes(std::int64_t z) {
  gather(plane_blend_, kZ, z, [&](std::int64_t source) {
    return planes_.get(source, [&](std::byte* room) {
      make_plane(source, room);
      return room;
    });
  });
  return plane_blend_;
}

void Resampler::fill_outside(std::int64_t z, std::byte* plane) const {
  const std::int64_t width = tile_.shape[kX];
  // Each stretch outside runs from the end of one row's inside to the start of the next one's.
  std::int64_t from = 0;
  const auto fill_to = [&](std::int64_t to) {
    if (to > from)
      fill(plane + from * channels_ * size_, (to - from) * channels_, &resample_.outside, size_);
  };
  if (z >= taps(kZ).begin && z < taps(kZ).end) {
    for (std::int64_t y = taps(kY).begin; y < taps(kY).end; ++y) {
      fill_to(y * width + taps(kX).begin);
      from = y * width + taps(kX).end;
    }
  }
  fill_to(tile_.shape[kY] * width);
}

}  // namespace voxmill::cpu
