#include "backends/gpu/stencil.hpp"
#include "backends/gpu/layouts.hpp"
#include "backends/gpu/patterns.hpp"
#include "backends/steps.hpp"

namespace voxmill::gpu {
namespace {

// Few taps are bound by memory, which likes long rows. The rim of a tile is wasted, so for several
// steps it is as large as the registers allow: 256 threads with six rows each just fit.
StepsTile choose_tile(const Index& reach, int steps, PixelType type, std::int64_t taps,
                      std::int64_t row, const Limits& limits) {
  if (reach[kZ] == 0) return {.threads = 128, .width = 128, .rows = 1, .resident_blocks = 8};
  const bool is_slim = size_of(type) <= 4 && std::ranges::max(reach) == 1;
  const int rows = is_slim ? 4 : 2;
  if (steps == 2 && taps <= 7) return {.rows = rows, .resident_blocks = 2};
  if (steps > 1 && is_slim && taps <= 7) return {.rows = 6, .fetches_far = false};
  if (steps > 1)
    return {.threads = std::min(limits.threads, 384), .rows = rows, .fetches_far = false};
  if (taps > 7 || !is_slim) return {.threads = 128, .rows = rows, .resident_blocks = 4};
  const auto suits = [&](int width) { return divide_up(row, width) * width <= row + row / 8; };
  if (suits(512) && limits.threads >= 512 && limits.local_bytes > 64 << 10)
    return {.threads = 512, .width = 512};
  return {.width = suits(128) ? 128 : 64, .resident_blocks = 2};
}

void run_march(GpuDevice& device, const Pass& pass, const pattern::Stencil& stencil,
               const Index& reach, std::uint64_t field) {
  const PixelType type = pass.load.inputs[field].type;
  Launch launch(pass, {"steps.cl"}, type);
  launch.set_border(stencil.border, 0);
  launch.define("FIELD", static_cast<std::int64_t>(field));
  launch.define("STEADY", steady_inputs(pass.load.inputs));
  StepsTile tile = choose_tile(reach, stencil.steps, type, count_taps(pass.load.program, field),
                               pass.output.shape[kX], device.limits());
  if (device.hardware().kind == Hardware::Kind::emulated) {
    // A compiler for the host's cores takes many seconds over much code between barriers.
    tile.unrolls = false;
    tile.rows = std::min(tile.rows, 2);
  }
  lay_steps(launch, tile, stencil.steps, reach, size_of(type), device.limits());
  device.submit(launch);
}

}  // namespace

std::vector<std::int64_t> steady_inputs(const std::vector<Buffer>& inputs) {
  std::vector<std::int64_t> flags;
  flags.reserve(inputs.size());
  for (const Buffer& input : inputs)
    flags.push_back((input.strides[kZ] | input.strides[kY] | input.strides[kX]) == 0 ? 1 : 0);
  return flags;
}

void run_stencil_in_tiles(GpuDevice& device, const Pass& pass, Border border, const Index& reach) {
  Launch launch(pass, {"tiles.cl", "stencil.cl"}, pass.output.type);
  launch.set_border(border, 0);
  launch.define("REACH", reach);
  const Axis run_axis = reach[kZ] > 0 ? kZ : kY;
  const bool is_short = pass.load.program.code.size() <= 128 && pass.output.shape[run_axis] >= 8;
  lay_tiles(launch, run_axis, is_short ? 4 : 1);
  device.submit(launch);
}

void run(GpuDevice& device, const Pass& pass, const pattern::Stencil& stencil) {
  const expr::Program& program = pass.load.program;
  const Index reach = program.reach();
  if (stencil.steps > 1) return run_march(device, pass, stencil, reach, 0);
  if (reach == Index{}) return run_map(device, pass);

  // Marching repays its start in a volume, where the caches would else serve every neighbour.
  const Shape& shape = pass.output.shape;
  const std::optional<std::uint64_t> field = marched_input(program);
  if (field && reach[kZ] > 0 && shape[kZ] >= 8 && shape[kX] >= 48 && shape[kC] == 1 &&
      count_taps(program, *field) <= 27 && program.code.size() <= 400) {
    return run_march(device, pass, stencil, reach, *field);
  }

  run_stencil_in_tiles(device, pass, stencil.border, reach);
}

}  // namespace voxmill::gpu
