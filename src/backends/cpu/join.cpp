// Channels from the outputs of one program, and images end to end.
#include "voxmill/graph/operators/join.hpp"

#include <cstring>

#include "backends/cpu/interpreter.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/cpu/simd/reordering.hpp"
#include "backends/cpu/tiling.hpp"
#include "backends/shared/concatenate.hpp"
#include "core/copy.hpp"

namespace voxmill::cpu {
namespace {

constexpr std::int64_t kTaskSamples = 1 << 15;

void run_join(const pattern::Join& join, const Pass& pass) {
  const Routine routine(pass.load, {.domain = pass.domain, .border = join.border});
  const std::int64_t channels = pass.output.shape[kC];
  const std::int64_t pixel_bytes = channels * size_of(pass.output.type);
  Box box{pass.offset, pass.output.shape};
  box.start[kC] = 0;
  box.shape[kC] = 1;
  // A band of rows goes through several planes, so that its neighbours are still in the cache.
  Shape largest = leading_voxels(box.shape, kTaskSamples);
  largest[kZ] *= 16;
  const std::int64_t threads =
      threads_for(sample_count(box.shape), channels + std::ssize(routine.program.code) / 4);
  const Tiling tiling(box, largest, {}, threads);
  const Interleave interleave = find_interleave(pass.output.type, channels);
  const bool streams = is_streamed(pass.output);
  share(tiling.count(), threads, [&](Tasks& tasks) {
    Interpreter interpreter(routine);
    const Scratch pixels(routine.block * pixel_bytes);
    std::vector<const std::byte*> planes(channels);
    const auto write = [&](const Row& row, Run block) {
      interpreter.evaluate(row, block);
      for (std::int64_t c = 0; c < channels; ++c)
        planes[c] = interpreter.output(pass.offset[kC] + c);
      interleave(planes, block.count, pixels.data());
      std::byte* const to =
          pass.output.address({row[kT] - box.start[kT], row[kZ] - box.start[kZ],
                               row[kY] - box.start[kY], block.first - box.start[kX]});
      if (streams) return stream_copy(to, pixels.data(), block.count * pixel_bytes);
      std::memcpy(to, pixels.data(), block.count * pixel_bytes);
    };
    while (const auto task = tasks.next()) {
      const Box tile = tiling[*task];
      each_row(tile, [&](const Row& row) {
        for (std::int64_t x = tile.start[kX]; x < tile.end(kX); x += routine.block)
          write(row, {x, std::min(routine.block, tile.end(kX) - x)});
      });
    }
  });
}

void run_concatenate(const pattern::Concatenate& parts, const Pass& pass) {
  const CopyBytes copy_bytes = is_streamed(pass.output) ? stream_copy : nullptr;
  std::vector<std::pair<Buffer, Buffer>> copies;
  each_part(parts, pass, [&](const Buffer& from, const Buffer& to) {
    const Grid pieces({{}, from.shape}, leading_part(from.shape, 8 * kTaskSamples));
    for (std::int64_t k = 0; k < pieces.count(); ++k)
      copies.emplace_back(from.crop(pieces[k]), to.crop(pieces[k]));
  });
  share(std::ssize(copies), threads_for(sample_count(pass.output.shape)), [&](Tasks& tasks) {
    while (const auto task = tasks.next())
      copy_samples_serially(copies[*task].first, copies[*task].second, copy_bytes);
  });
}

const Runs<pattern::Join> kRunsJoin(&run_join);
const Runs<pattern::Concatenate> kRunsConcatenate(&run_concatenate);

}  // namespace
}  // namespace voxmill::cpu
