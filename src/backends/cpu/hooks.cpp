#include "backends/cpu/hooks.hpp"

#include <algorithm>
#include <cstring>

namespace voxmill::cpu {

Routines::Routines(const Pass& pass, std::size_t results)
    : load(pass.load, {.domain = pass.domain}),
      store(pass.store, {.domain = {{}, pass.output.shape}, .results = results}) {}

Loader::Loader(const Routine& routine, std::int64_t reach, Border border, std::uint64_t outside)
    : interpreter_(routine),
      shape_(routine.domain.shape),
      size_(size_of(routine.program.type())),
      pixel_bytes_(size_ * shape_[kC]),
      reach_(reach),
      border_(border),
      outside_(outside) {}

void Loader::start(const Box& tile) {
  first_ = tile.start[kX] - reach_;
  end_ = tile.end(kX) + reach_;
  inner_first_ = std::max<std::int64_t>(first_, 0);
  inner_end_ = std::min(end_, shape_[kX]);
}

Run Loader::pixels(std::int64_t first, std::int64_t end) const {
  return {first * shape_[kC], (end - first) * shape_[kC]};
}

void Loader::load(const Row& row, std::byte* to) {
  if (std::ranges::min(row) < 0) return fill(to, (end_ - first_) * shape_[kC], &outside_, size_);
  interpreter_.write(row, pixels(inner_first_, inner_end_),
                     to + (inner_first_ - first_) * pixel_bytes_, Target::padded);
  if (first_ < inner_first_) extend(row, first_, inner_first_, to);
  if (inner_end_ < end_) extend(row, inner_end_, end_, to);
}

/// Fills the pixels from `first` to `end`, which lie past one edge.
void Loader::extend(const Row& row, std::int64_t first, std::int64_t end, std::byte* to) {
  const auto pixel = [&](std::int64_t x) { return to + (x - first_) * pixel_bytes_; };
  const auto origin = [&](std::int64_t x) { return fold(x, shape_[kX], border_); };
  if (border_ == Border::constant) {
    fill(pixel(first), (end - first) * shape_[kC], &outside_, size_);
  } else if (border_ == Border::wrap && inner_end_ - inner_first_ < shape_[kX]) {
    // The only case where a border's pixels are not in the row already.
    interpreter_.write(row, pixels(origin(first), origin(first) + end - first), pixel(first),
                       Target::exact);
  } else {
    // Between one turn of the border and the next, origins are evenly spaced.
    for (std::int64_t x = first, count = 0; x < end; x += count) {
      const std::int64_t from = origin(x);
      const std::int64_t step = border_ == Border::nearest ? 0 : origin(x + 1) - from;
      const std::int64_t room = step == 1 ? shape_[kX] - from : step == -1 ? from + 1 : 1;
      count = border_ == Border::nearest ? end - x : std::min(room, end - x);
      for (std::int64_t at = 0; at < pixel_bytes_; at += size_) {
        copy_strided(pixel(from) + at, step * pixel_bytes_, pixel(x) + at, pixel_bytes_, count,
                     size_);
      }
    }
  }
}

void Loader::announce(const Row& row, Lookahead& lookahead) const {
  if (std::ranges::min(row) >= 0)
    interpreter_.announce(row, pixels(inner_first_, inner_end_), lookahead);
}

Storer::Storer(const Pass& pass, const Routine& routine, PixelType type, std::size_t results,
               std::int64_t rows, std::int64_t width, bool direct)
    : output_(pass),
      offset_(pass.offset),
      channels_(pass.output.shape[kC]),
      interpreter_(routine),
      size_(size_of(type)),
      pitch_(pitch_for(round_up(width * pass.output.shape[kC], kGroup) * size_)),
      streamed_(is_streamed(pass.output)),
      direct_(direct && results == 1 && pass.store.program.copied_input() == 0),
      rows_(rows),
      spare_(static_cast<std::int64_t>(results) * rows * pitch_),
      results_(results) {}

Rows Storer::output_rows(const Row& first, Run run, Axis axis, std::int64_t count) const {
  Rows rows{output_.address(first, run), output_.pitch(axis), count, run.count * output_.pitch(kC)};
  const auto start = reinterpret_cast<std::intptr_t>(rows.data);
  rows.streamed = streamed_ && (start | rows.pitch | rows.bytes) % kCacheLine == 0;
  return rows;
}

bool Storer::takes_directly(const Rows& rows) const {
  return direct_ && rows.bytes >= kChunk && (rows.streamed == streamed_);
}

// A cache line that a row fills only in part cannot be streamed, and all later writes would wait
// for it to arrive.
void Storer::prefetch_ends(const Rows& rows) const {
  if (!streamed_ || rows.streamed) return;
  for (std::int64_t row = 0; row < rows.count; ++row) {
    __builtin_prefetch(rows.data + row * rows.pitch);
    __builtin_prefetch(rows.data + row * rows.pitch + rows.bytes - 1);
  }
}

std::byte* Storer::spare_row(std::size_t result, std::int64_t row) const {
  return spare_.data() + (static_cast<std::int64_t>(result) * rows_ + row) * pitch_;
}

void Storer::run_hook(const Row& first, Run run, Axis axis, const Rows& rows) {
  const Target target = streamed_ ? Target::streamed : Target::exact;
  Row row{first[kT] - offset_[kT], first[kZ] - offset_[kZ], first[kY] - offset_[kY]};
  run.first -= offset_[kX] * channels_;
  for (std::int64_t i = 0; i < rows.count; ++i, ++row[axis]) {
    for (std::size_t k = 0; k < results_.size(); ++k) results_[k] = spare_row(k, i);
    interpreter_.write(row, run, rows.data + i * rows.pitch, target, results_);
  }
}

}  // namespace voxmill::cpu
