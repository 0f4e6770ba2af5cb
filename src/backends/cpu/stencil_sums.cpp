#include "voxmill/graph/operators/stencil_sums.hpp"

#include <cstring>

#include "backends/cpu/interpreter.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/cpu/tiling.hpp"

namespace voxmill::cpu {
namespace {

constexpr std::int64_t kBlock = pattern::StencilSums::kBlock;
constexpr std::int64_t kTileSamples = 1 << 14;

/// The hook that adds the value of `load` to a result, the sum so far.
Hook accumulating(Hook load) {
  auto& [code, outputs] = load.program;
  for (expr::Instruction& step : code) step.immediate += step.op == expr::Op::input ? 1 : 0;
  const PixelType type = load.program.type();
  const auto sum = static_cast<std::int32_t>(code.size());
  code.push_back({expr::Op::input, type});
  code.push_back({expr::Op::add, type, {sum, outputs[0]}});
  outputs = {sum + 1};
  return load;
}

void run(const pattern::StencilSums& sums, const Pass& pass) {
  const Routine routine(accumulating(pass.load), {.domain = pass.domain, .results = 1});
  const Box box{pass.offset, pass.output.shape};
  const std::int64_t size = size_of(pass.output.type);
  const std::int64_t threads = threads_for(sample_count(pass.domain.shape), 4);
  Shape largest = leading_voxels(box.shape, kTileSamples);
  largest[kT] = largest[kZ] = 1;
  const Tiling tiling(box, largest, {}, threads);
  const std::int64_t pitch = pitch_for(round_up(run_of({{}, tiling.tile()}).count, kGroup) * size);
  const std::int64_t start = pass.domain.start[sums.axis];
  const OutputMap output(pass);
  share(tiling.count(), threads, [&](Tasks& tasks) {
    Interpreter interpreter(routine);
    const Scratch totals(tiling.tile()[kY] * pitch);
    while (const auto task = tasks.next()) {
      const Box tile = tiling[*task];
      const Run run = run_of(tile);
      const auto total_of = [&](const Row& row) {
        return totals.data() + (row[kY] - tile.start[kY]) * pitch;
      };
      const auto add = [&](Row row, std::int64_t i) {
        std::byte* const total = total_of(row);
        row[sums.axis] = (start + row[sums.axis]) * kBlock - start + i;
        if (row[sums.axis] < pass.domain.shape[sums.axis])
          interpreter.write(row, run, total, Target::padded, {&total, 1});
      };
      std::memset(totals.data(), 0, tile.shape[kY] * pitch);
      // Either way, the domain is read in the order of its rows.
      for (std::int64_t i = 0; i < kBlock && sums.axis == kZ; ++i)
        each_row(tile, [&](const Row& row) { add(row, i); });
      each_row(tile, [&](const Row& row) {
        for (std::int64_t i = 0; i < kBlock && sums.axis == kY; ++i) add(row, i);
        std::memcpy(output.address(row, run), total_of(row), run.count * size);
      });
    }
  });
}

const Runs<pattern::StencilSums> kRuns(&run);

}  // namespace
}  // namespace voxmill::cpu
