// Maps, stencils and scans: the interpreter writes the output row by row.
#include "backends/cpu/interpreter.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/cpu/stepping.hpp"
#include "backends/cpu/tiling.hpp"
#include "backends/steps.hpp"

namespace voxmill::cpu {
namespace {

constexpr std::int64_t kTaskSamples = 1 << 18;

// Rows that are copied once, with their border, serve many taps faster than the input itself.
bool gains_from_rings(const Pass& pass) {
  const expr::Program& program = pass.load.program;
  return program.reach()[kZ] > 0 && marched_input(program) == 0U && count_taps(program, 0) >= 6 &&
         pass.output.shape[kZ] >= 8;
}

}  // namespace

void run(const pattern::Stencil& stencil, const Pass& pass) {
  if (stencil.steps > 1 || gains_from_rings(pass)) return run_steps(stencil, pass);
  const Routine routine(pass.load, {.domain = pass.domain, .border = stencil.border});
  const Box box{pass.offset, pass.output.shape};
  Shape largest = leading_voxels(box.shape, kTaskSamples);
  if (routine.program.reach()[kZ] > 0) {
    // A band of rows goes through many planes, so that its neighbours are still in the cache.
    largest = leading_voxels(box.shape, kTaskSamples / 16);
    largest[kZ] *= 32;
  }
  const std::int64_t threads =
      threads_for(sample_count(box.shape), 1 + std::ssize(routine.program.code) / 4);
  const Tiling tiling(box, largest, {}, threads);
  const Target target = is_streamed(pass.output) ? Target::streamed : Target::exact;
  const OutputMap output(pass);
  share(tiling.count(), threads, [&](Tasks& tasks) {
    Interpreter interpreter(routine);
    while (const auto task = tasks.next()) {
      const Box tile = tiling[*task];
      const Run run = run_of(tile);
      each_row(tile, [&](const Row& row) {
        interpreter.write(row, run, output.address(row, run), target);
      });
    }
  });
}

void run(const pattern::Scan& /*scan*/, const Pass& pass) {
  const Routine routine(pass.load, {.domain = pass.domain});
  const Box box{{}, pass.domain.shape};
  const std::int64_t channels = box.shape[kC];
  Shape rows = box.shape;  // A row is never cut.
  rows[kX] = rows[kC] = 1;
  const std::int64_t threads = threads_for(sample_count(box.shape), 4);
  const Tiling tiling({{}, rows}, rows, {}, threads);
  const OutputMap output(pass);
  share(tiling.count(), threads, [&](Tasks& tasks) {
    Interpreter interpreter(routine);
    while (const auto task = tasks.next()) {
      each_row(tiling[*task], [&](const Row& row) {
        const Run run = run_of(box);
        std::byte* to = output.address(row, run);
        interpreter.write(row, run, to, Target::exact);
        auto* sums = reinterpret_cast<std::uint64_t*>(to);
        for (std::int64_t i = channels; i < run.count; ++i) sums[i] += sums[i - channels];
      });
    }
  });
}

}  // namespace voxmill::cpu
