#include "backends/cpu/thinner.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "backends/cpu/simd/kernels.hpp"
#include "core/copy.hpp"
#include "core/job.hpp"

namespace voxmill::cpu {
namespace {

using pattern::Thinning;
using std::int64_t;
using std::uint64_t;

constexpr int64_t kChunkCells = 1024;

}  // namespace

Thinner::Thinner(const Thinning& thinning, const Box& box, int64_t threads)
    : thinning_(thinning), box_(box), threads_(threads) {
  const Shape& shape = box.shape;
  cells_.is_flat = thinning.is_flat();
  cells_.column = divide_up(shape[kY] + 1, kCellRows);
  cells_.plane = cells_.column * (divide_up(shape[kX], 64) + 1);
  cells_.depth = shape[kZ] + (cells_.is_flat ? 0 : 1);
  count_ = round_up(shape[kT] * shape[kC] * cells_.depth * cells_.plane, 64);
  chunks_.resize(divide_up(count_, kChunkCells));

  const int64_t margin = (cells_.is_flat ? 0 : cells_.plane) + cells_.column + 1;
  const auto make = [&]<class T>(T*& items, int64_t per_cell, bool is_clear) {
    const int64_t before = is_clear ? margin : 0;
    const Buffer& array = arrays_.emplace_back(array_for<T>((count_ + 2 * before) * per_cell));
    if (is_clear) std::memset(array.address(), 0, array.bytes());
    items = array.data<T>() + before * per_cell;
  };
  make(cells_.members, kCellRows, true);
  make(cells_.earlier, kCellRows, true);
  if (thinning.has_strangers) make(cells_.strangers, Thinning::kNeighbours * kCellRows, false);
  make(cells_.has_members, 1, true);
  make(cells_.meets_strangers, 1, true);
  make(cells_.changed_in, 1, true);
  make(found_, 1, false);
  make(left_, kCellRows, false);
}

int64_t Thinner::cell_at(const Index& at) const {
  const int64_t plane = (at[kT] * box_.shape[kC] + at[kC]) * cells_.depth + at[kZ];
  return plane * cells_.plane + at[kX] / 64 * cells_.column + at[kY] / kCellRows;
}

void Thinner::pack(const Index& at, const std::byte* values, int64_t width) const {
  pack_cells(cells_, cell_at(at), at[kY] % kCellRows, values, width);
}

void Thinner::paint(const Index& at, int64_t width, std::byte* to) const {
  paint_cells(cells_, cell_at(at), at[kY] % kCellRows, divide_up(width, 64), to);
}

void Thinner::run(Thinning::Stage stage, int64_t cycles) {
  std::memset(cells_.changed_in, 0, count_);
  std::ranges::fill(chunks_, Chunk{.due_until = 1});
  ThinningStep step{.stage = stage};
  for (const Axis axis : {kZ, kY, kX}) step.parities = 2 * step.parities + box_.start[axis] % 2;
  if (cells_.is_flat) step.parities %= 4;
  for (int64_t cycle = 1; cycle <= cycles; ++cycle) {
    step.cycle = static_cast<std::uint8_t>(cycle);
    bool has_changed = false;
    for (step.number = 0; step.number < thinning_.steps(stage); ++step.number)
      has_changed |= take(step, cycle);
    if (!has_changed) return;
  }
}

bool Thinner::take(const ThinningStep& step, int64_t cycle) {
  std::vector<int64_t> due;
  for (int64_t chunk = 0; chunk < std::ssize(chunks_); ++chunk) {
    if (chunks_[chunk].due_until >= cycle) due.push_back(chunk);
  }
  const auto each_due = [&](int64_t threads, const auto& work) {
    std::atomic<std::size_t> next = 0;
    in_parallel(std::clamp<int64_t>(threads, 1, threads_), [&](int64_t /*thread*/) {
      for (std::size_t k = next++; k < due.size(); k = next++) {
        if (k % 256 == 0) stop_if_cancelled();
        work(due[k]);
      }
    });
  };
  each_due(std::ssize(due) / 4, [&](int64_t chunk) {
    const int64_t first = chunk * kChunkCells;
    chunks_[chunk].changes = find_spare(cells_, step, first, std::min(kChunkCells, count_ - first),
                                        found_ + first, left_ + first * kCellRows);
  });
  std::erase_if(due, [&](int64_t chunk) { return chunks_[chunk].changes == 0; });
  int64_t changes = 0;
  for (const int64_t chunk : due) {
    changes += chunks_[chunk].changes;
    wake_around(chunk, cycle + 1);
  }
  each_due(changes / 2048, [&](int64_t chunk) { apply(chunk, step.cycle); });
  return changes > 0;
}

void Thinner::apply(int64_t chunk, std::uint8_t cycle) const {
  const Cells cells = cells_;
  const int64_t first = chunk * kChunkCells;
  const std::uint16_t* const found = found_ + first;
  const uint64_t* left = left_ + first * kCellRows;
  for (int64_t k = 0, end = chunks_[chunk].changes; k < end; ++k, left += kCellRows) {
    const int64_t cell = first + found[k];
    uint64_t any = 0;
    for (int y = 0; y < kCellRows; ++y) any |= left[y];
    std::memcpy(cells.members + cell * kCellRows, left, kCellRows * sizeof *left);
    cells.has_members[cell] = any != 0 ? 1 : 0;
    cells.changed_in[cell] = cycle;
  }
}

void Thinner::wake_around(int64_t chunk, int64_t until) {
  const int64_t start = chunk * kChunkCells;
  const int64_t first = start + found_[start] - cells_.column - 1;
  const int64_t last = start + found_[start + chunks_[chunk].changes - 1] + cells_.column + 1;
  const int64_t reach = cells_.is_flat ? 0 : cells_.plane;
  for (const int64_t shift : {-reach, int64_t{0}, reach}) {
    const int64_t end = divide_up(std::clamp<int64_t>(last + shift + 1, 0, count_), kChunkCells);
    for (int64_t k = std::max<int64_t>(first + shift, 0) / kChunkCells; k < end; ++k)
      chunks_[k].due_until = until;
  }
}

}  // namespace voxmill::cpu
