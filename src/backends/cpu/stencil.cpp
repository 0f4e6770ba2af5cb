// Maps, stencils and scans: the interpreter writes the output row by row.
#include "backends/cpu/interpreter.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/cpu/tiling.hpp"

namespace voxmill::cpu {
namespace {

constexpr std::int64_t kTaskSamples = 1 << 18;

/// The address of `run` in a dense output that covers `box`.
std::byte* address_in(const Buffer& output, const Box& box, const Run& run) {
  std::int64_t row = 0;
  for (const Axis axis : {kT, kZ, kY})
    row = row * box.shape[axis] + run.row[axis] - box.start[axis];
  const std::int64_t sample = (row * box.shape[kX] - box.start[kX]) * box.shape[kC] + run.first;
  return output.address() + sample * size_of(output.type);
}

}  // namespace

void run(const pattern::Stencil& stencil, const Pass& pass) {
  const Routine routine(pass.load, {.domain = pass.domain, .border = stencil.border});
  const Box box{pass.offset, pass.output.shape};
  Shape largest = leading_part(box.shape, kTaskSamples);
  if (routine.program.reach()[kZ] > 0) {
    // A band of rows goes through many planes, so that its neighbours are still in the cache.
    largest = leading_part(box.shape, kTaskSamples / 16);
    largest[kZ] *= 32;
  }
  const std::int64_t threads =
      threads_for(sample_count(box.shape), 1 + std::ssize(routine.program.code) / 4);
  const Tiling tiling(box, largest, {}, threads);
  const Target target = is_streamed(pass.output) ? Target::streamed : Target::exact;
  share(tiling.count(), threads, [&](Tasks& tasks) {
    Interpreter interpreter(routine);
    while (const auto task = tasks.next()) {
      each_run(tiling[*task], [&](const Run& run) {
        interpreter.write(run, address_in(pass.output, box, run), target);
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
  share(tiling.count(), threads, [&](Tasks& tasks) {
    Interpreter interpreter(routine);
    while (const auto task = tasks.next()) {
      each_run(tiling[*task], [&](Run run) {
        run.count = box.shape[kX] * channels;
        std::byte* row = address_in(pass.output, box, run);
        interpreter.write(run, row, Target::exact);
        auto* sums = reinterpret_cast<std::uint64_t*>(row);
        for (std::int64_t i = channels; i < run.count; ++i) sums[i] += sums[i - channels];
      });
    }
  });
}

}  // namespace voxmill::cpu
