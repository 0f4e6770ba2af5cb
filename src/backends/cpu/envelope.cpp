// Envelopes. A tile is loaded whole with its halo, so that the taps are a fixed list of places.
#include <algorithm>

#include "backends/cpu/halo.hpp"
#include "backends/cpu/hooks.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/cpu/simd/dilation.hpp"
#include "core/job.hpp"
#include "voxmill/graph/operators/dilation.hpp"

namespace voxmill::cpu {
namespace {

using pattern::Envelope;

void run_envelope(const Envelope& envelope, const Pass& pass) {
  const Index reach = envelope.reach();
  const std::int64_t pixel_bytes = pass.domain.shape[kC] * size_of(envelope.type);
  const bool is_line = std::ranges::count(reach, 0) >= kAxisCount - 1;
  Shape largest{1, 1, 1, std::max(divide_up(is_line ? 4096 : 1024, pixel_bytes), 4 * reach[kX]), 1};
  for (const Axis axis : {kT, kZ, kY}) {
    if (reach[axis] > 0) largest[axis] = std::max<std::int64_t>(is_line ? 96 : 16, reach[axis]);
  }
  const std::int64_t threads =
      threads_for(sample_count(pass.output.shape), 2 + std::ssize(envelope.taps) / 2);
  const Tiling tiling({pass.offset, pass.output.shape}, largest, {}, threads);

  Shape block = with_halo(tiling.tile(), reach);
  block[kC] = pitch_for(block[kX] * pixel_bytes + kGroup * size_of(envelope.type));
  block[kX] = 1;
  Index strides = dense_strides(block);
  strides[kX] = pixel_bytes;
  const auto place_of = [&](const auto& at) {
    return at[kT] * strides[kT] + at[kZ] * strides[kZ] + at[kY] * strides[kY];
  };
  std::vector<RaisedRead> reads;
  reads.reserve(envelope.taps.size());
  for (const auto& [offset, height] : envelope.taps) {
    reads.push_back(
        {place_of(offset) + place_of(reach) + (offset[kX] + reach[kX]) * pixel_bytes, height});
  }

  const Routines routines(pass, 1);
  const EnvelopeKernel kernel = find_envelope(envelope.type);
  share(tiling.count(), threads, [&](Tasks& tasks) {
    const Scratch loaded(checked_bytes(PixelType::uint8, block) + kChunk);
    Loader loader(routines.load, reach[kX], envelope.border, envelope.outside);
    Storer storer(pass, routines.store, envelope.type, 1, 1, tiling.tile()[kX], true);
    while (const auto task = tasks.next()) {
      const Box tile = tiling[*task];
      loader.start(tile);
      each_row({{}, with_halo(tile.shape, reach)}, [&](const Row& row) {
        loader.load(row_in_halo(tile, reach, row, pass.domain.shape, envelope.border),
                    loaded.data() + place_of(row));
      });
      each_row(tile, [&](const Row& row) {
        stop_if_cancelled();
        storer.store(row, run_of(tile), kY, 1, [&](std::size_t /*result*/, const Rows& out) {
          kernel(reads, loaded.data() + (place_of(row) - place_of(tile.start)), out);
        });
      });
    }
  });
}

const Runs<Envelope> kRuns(&run_envelope);

}  // namespace
}  // namespace voxmill::cpu
