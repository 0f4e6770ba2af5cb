#include "backends/cpu/layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "backends/cpu/simd/kernels.hpp"
#include "backends/cpu/tiling.hpp"
#include "backends/cpu/workers.hpp"

namespace voxmill::cpu {
namespace {

/// A dense copy of `input`, made through squares of x and `near` that fit the first cache.
Buffer transposed(const Buffer& input, Axis near) {
  constexpr std::int64_t kSide = 64;
  Buffer output = allocate_host(input.type, input.shape);
  const std::int64_t size = size_of(input.type);
  const std::int64_t pitch = pitch_for(kSide * size);
  Shape square = kOneSample;
  square[near] = square[kX] = kSide;
  const Tiling tiling({{}, input.shape}, square, {}, 1);
  share(tiling.count(), threads_for(sample_count(input.shape), 4), [&](Tasks& tasks) {
    const Scratch columns(kSide * pitch);
    while (const auto task = tasks.next()) {
      Box tile = tiling[*task];
      for (Index& at = tile.start; at[kC] < input.shape[kC]; ++at[kC]) {
        const std::byte* from = input.address(at);
        for (std::int64_t x = 0; x < tile.shape[kX]; ++x) {
          copy_strided(from + x * input.strides[kX] * size, input.strides[near] * size,
                       columns.data() + x * pitch, size, tile.shape[near], size);
        }
        std::byte* to = output.address(at);
        for (std::int64_t i = 0; i < tile.shape[near]; ++i) {
          copy_strided(columns.data() + i * size, pitch, to + i * output.strides[near] * size,
                       output.strides[kX] * size, tile.shape[kX], size);
        }
      }
    }
  });
  return output;
}

/// The axes along which it does not matter where a sample lies, nor what its neighbours are.
Axes free_axes(const Pass& pass) {
  Axes free = "tzyxc";
  Index reach = pass.load.program.reach();
  if (const auto* rank = std::get_if<pattern::Rank>(&pass.pattern)) reach = rank->radius;
  if (const auto* lines = std::get_if<pattern::Lines>(&pass.pattern)) reach = lines->reach();
  if (const auto* fold = std::get_if<pattern::Fold>(&pass.pattern)) free = fold->over;
  if (const auto* counts = std::get_if<pattern::Histogram>(&pass.pattern)) free = counts->over;
  if (is_reduction(pass.pattern)) free = free | Axes{kY, kX};
  if (std::holds_alternative<pattern::Scan>(pass.pattern)) free = {};
  for (const Axis axis : kAllAxes) {
    const bool part =
        !is_reduction(pass.pattern) && pass.output.shape[axis] != pass.domain.shape[axis];
    if (part || reach[axis] > 0) free.set(axis, false);
  }
  for (const expr::Instruction& instruction : pass.load.program.code) {
    if (instruction.op == expr::Op::index)
      free.set(static_cast<Axis>(instruction.immediate), false);
  }
  return free;
}

/// All that lie over the domain's grid.
std::vector<Buffer*> buffers_of(Pass& pass) {
  std::vector<Buffer*> buffers;
  for (Hook* hook : {&pass.load, &pass.store}) {
    for (Buffer& input : hook->inputs) buffers.push_back(&input);
  }
  if (!is_reduction(pass.pattern)) buffers.push_back(&pass.output);
  return buffers;
}

void merge_into_x(Pass& pass, Axes free) {
  const std::vector<Buffer*> buffers = buffers_of(pass);
  Shape& shape = pass.domain.shape;
  const auto merge = [&](Axis axis) {
    if (shape[axis] == 1) return true;
    const Axis inner = axis == kC ? kC : kX;
    const Axis outer = axis == kC ? kX : axis;
    const auto adjoins = [&](const Buffer* buffer) {
      return shape[kX] == 1 || buffer->strides[outer] == buffer->strides[inner] * shape[inner];
    };
    if (!free.has(axis) || !std::ranges::all_of(buffers, adjoins)) return false;
    for (Buffer* buffer : buffers) {
      buffer->strides[kX] = buffer->strides[shape[kX] == 1 ? axis : inner];
      buffer->shape[kX] *= std::exchange(buffer->shape[axis], 1);
    }
    shape[kX] *= std::exchange(shape[axis], 1);
    return true;
  };
  merge(kC);
  if (merge(kY) && merge(kZ)) merge(kT);
}

/// Gives each axis the part of the one before it. There is one channel, which becomes t.
void shift_axes(Pass& pass) {
  const auto shift = [](auto& values) {
    std::rotate(values.begin(), values.end() - 1, values.end());
  };
  if (auto* rank = std::get_if<pattern::Rank>(&pass.pattern)) {
    shift(rank->radius);
  } else if (auto* lines = std::get_if<pattern::Lines>(&pass.pattern)) {
    const auto scales_x = [](const pattern::Separable& term) { return term[kX].active(); };
    if (std::ranges::any_of(lines->terms, scales_x)) return;
    std::ranges::for_each(lines->terms, shift);
  } else {
    return;
  }
  shift(pass.domain.shape);
  shift(pass.offset);
  for (Buffer* buffer : buffers_of(pass)) {
    shift(buffer->shape);
    shift(buffer->strides);
  }
}

}  // namespace

void copy_transposed_inputs(Hook& hook) {
  constexpr std::int64_t kCachedBytes = 1 << 18;
  for (Buffer& input : hook.inputs) {
    const auto distance = [&](Axis axis) {
      return input.shape[axis] < 16 ? 0 : std::abs(input.strides[axis]) * size_of(input.type);
    };
    const auto repeats = [&](Axis axis) {
      return input.shape[axis] > 1 && input.strides[axis] == 0;
    };
    if (distance(kX) < kCacheLine || input.bytes() < kCachedBytes || distance(kC) > 0 ||
        std::ranges::any_of(kAllAxes, repeats)) {
      continue;
    }
    for (const Axis axis : {kY, kZ, kT}) {
      if (distance(axis) == 0 || distance(axis) >= kCacheLine / 2) continue;
      input = transposed(input, axis);
      break;
    }
  }
}

void lengthen_rows(Pass& pass) {
  const Axes free = free_axes(pass);
  if (!free.has(kX)) return;
  merge_into_x(pass, free);
  if (pass.domain.shape[kX] < kGroup && pass.domain.shape[kC] == 1) shift_axes(pass);
}

}  // namespace voxmill::cpu
