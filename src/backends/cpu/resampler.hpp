// Resamples a tile plane by plane. Each thread has its own.
#pragma once

#include <optional>

#include "backends/cpu/interpreter.hpp"
#include "backends/cpu/row_sampler.hpp"

namespace voxmill::cpu {

/// Buffers for the rows or the planes that are in a window, each made once while it stays there.
class Slots {
 public:
  Slots(std::int64_t count, std::int64_t bytes)
      : pitch_(pitch_for(bytes + kChunk)), memory_(count * pitch_), held_(count) {}

  void forget() { std::ranges::fill(held_, Held{}); }
  /// `make(room)` gives the samples of `position`, which it may put in `room`.
  const std::byte* get(std::int64_t position, const auto& make) {
    const std::int64_t slot = position % std::ssize(held_);
    if (held_[slot].position != position)
      held_[slot] = {position, make(memory_.data() + slot * pitch_)};
    return held_[slot].samples;
  }

 private:
  struct Held {
    std::int64_t position = -1;
    const std::byte* samples = nullptr;
  };

  std::int64_t pitch_;
  Scratch memory_;
  std::vector<Held> held_;
};

class Resampler {
 public:
  /// `routine` is that of `load`. Tiles are at most `largest`.
  Resampler(const pattern::Resample& resample, const Pass& pass, const Hook& load,
            const Routine& routine, const Shape& largest);

  /// The tile counts from the start of the output.
  void start(const Box& tile);
  /// Turns to this position along the routine's t.
  void choose_frame(std::int64_t t);
  /// What plane `z` of the tile is the sum of. Their rows have no gaps between them.
  const Blend& planes(std::int64_t z);
  /// Gives the samples of plane `z` that lie outside the image their value.
  void fill_outside(std::int64_t z, std::byte* plane) const;

 private:
  const pattern::TapTable& taps(Axis axis) const { return taps_[axis - kZ]; }
  void gather(Blend& blend, Axis axis, std::int64_t result, const auto& get) const;
  void announce(std::int64_t z, std::int64_t y);
  void make_plane(std::int64_t z, std::byte* plane);

  const pattern::Resample& resample_;
  const Pass& pass_;
  Interpreter interpreter_;
  /// Of a hook that only repeats its input.
  std::optional<Source> source_;
  ResampleKernels kernels_;
  std::int64_t size_;
  std::int64_t channels_;
  Slots rows_;
  Slots planes_;
  Scratch blended_;

  Box tile_;
  std::int64_t t_ = 0;
  std::array<pattern::TapTable, 3> taps_;
  RowSampler along_x_;
  Lookahead lookahead_;
  Blend row_blend_{.lookahead = &lookahead_};
  Blend plane_blend_{.lookahead = &lookahead_};
};

}  // namespace voxmill::cpu
