// The ways in which kernels lay threads over an image; each sets up the kernel file of its name.
#pragma once

#include "backends/gpu/launch.hpp"

namespace voxmill::gpu {

/// runs.cl, over the dimensions from `first_dim` on, which are collapsed already. `writes` says
/// that the output is written in runs too. Returns the number of blocks that would take one batch
/// each.
std::int64_t lay_runs(Launch& launch, const Pass& pass, int first_dim, bool writes);

/// tiles.cl. Each thread takes `run` samples along `run_axis`, which is z or y.
void lay_tiles(Launch& launch, Axis run_axis, int run);

/// The tile of march.cl.
struct MarchTile {
  int threads = 256;
  int width = 64;
  /// Outputs for each thread.
  int rows = 4;
  /// Cells in a row of the staged plane.
  int pitch = 0;
  int resident_blocks = 1;
  /// Whether the planes that a border repeats cost little.
  bool skips_repeats = false;

  int height() const { return threads / width * rows; }
  int staged_cells(std::int64_t y_radius) const {
    return static_cast<int>(divide_up((height() + 2 * y_radius) * pitch, threads)) * threads;
  }
};

/// The axis to march along: t or z. A window must not reach along both.
Axis march_axis(const Index& reach, const Shape& shape);

/// march.cl.
void lay_march(Launch& launch, const MarchTile& tile, Axis axis, const Index& reach,
               const Limits& limits);

/// The channels that threads of columns.cl take side by side: all of a few, else one.
std::int64_t column_channels(const Shape& shape);

/// columns.cl. A window may reach along `planes`, which is t or z, but not along the other. Returns
/// the number of volumes that blocks must cover.
std::int64_t lay_columns(Launch& launch, Axis planes, std::int64_t channels, std::int64_t fetched);

/// The steps of a slab, where `tiles` are each cut into slabs that repeat `halo` steps, and `slots`
/// blocks run at once.
std::int64_t choose_slab(std::int64_t steps, std::int64_t halo, std::int64_t tiles,
                         std::int64_t slots);

/// The tile of steps.cl.
struct StepsTile {
  int threads = 256;
  int width = 64;
  /// Cells for each thread.
  int rows = 4;
  int resident_blocks = 1;
  /// Whether as many planes as a window holds are on their way from memory, rather than one.
  bool fetches_far = true;
  /// Whether as many turns are unrolled. Only then can it fetch far.
  bool unrolls = true;
};

/// steps.cl, for a field whose samples have `sample_bytes`.
void lay_steps(Launch& launch, const StepsTile& tile, int steps, const Index& reach,
               int sample_bytes, const Limits& limits);

}  // namespace voxmill::gpu
