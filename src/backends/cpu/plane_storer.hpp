// The store hook for patterns whose results come a plane of a tile at a time.
#pragma once

#include "backends/cpu/hooks.hpp"

namespace voxmill::cpu {

class PlaneStorer {
 public:
  /// The results have `type`.
  PlaneStorer(const Pass& pass, const Routine& routine, PixelType type)
      : pass_(pass),
        interpreter_(routine),
        size_(size_of(type)),
        target_(is_streamed(pass.output) ? Target::streamed : Target::exact) {}

  /// Plane `z` of a tile of the output. Its rows are `pitch` samples apart, and readable to the end
  /// of a group.
  void store(const Box& tile, std::int64_t z, std::byte* plane, std::int64_t pitch) {
    Run run = run_of(tile);
    std::int64_t rows = tile.shape[kY];
    // Fewer ends of rows are fewer cache lines that are written in part.
    if (tile.shape[kX] == pass_.output.shape[kX] && pitch == run.count &&
        pass_.store.inputs.empty()) {
      run.count *= std::exchange(rows, 1);
    }
    const bool copies = target_ == Target::streamed && pass_.store.program.copied_input() == 0;
    for (std::int64_t y = 0; y < rows; ++y) {
      const Row row{tile.start[kT], tile.start[kZ] + z, tile.start[kY] + y};
      std::byte* const from = plane + y * pitch * size_;
      std::byte* const to = pass_.output.address({row[kT], row[kZ], row[kY], tile.start[kX], 0});
      if (copies) {
        stream_copy(to, from, run.count * size_);
      } else {
        interpreter_.write(row, run, to, target_, {&from, 1});
      }
    }
  }

 private:
  const Pass& pass_;
  Interpreter interpreter_;
  std::int64_t size_;
  Target target_;
};

}  // namespace voxmill::cpu
