// Thinning: in one piece, and in rounds over blocks.
#include <algorithm>
#include <cstring>

#include "backends/cpu/interpreter.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/cpu/thinner.hpp"
#include "backends/cpu/tiling.hpp"
#include "backends/roundwise.hpp"

namespace voxmill::cpu {
namespace {

using pattern::Thinning;
using std::int64_t;

/// Whole cells, for a thread to pack or paint.
constexpr int64_t kPartWidth = 4096;
Grid parts_of(const Box& box) { return {box, {1, 1, 8 * kCellRows, kPartWidth, box.shape[kC]}}; }

void pack(const Thinner& thinner, const Pass& pass, int64_t threads) {
  const Routine routine(pass.load, {.domain = pass.domain});
  const Grid parts = parts_of({{}, pass.domain.shape});
  const int64_t channels = pass.domain.shape[kC];
  const int64_t size = size_of(pass.load.program.type());
  const int64_t row_bytes = round_up(parts[0].shape[kX], kGroup) * size;
  share(parts.count(), threads, [&](Tasks& tasks) {
    Interpreter load(routine);
    const Scratch scratch((channels + 1) * row_bytes);
    std::byte* const channel = scratch.data();
    std::byte* const loaded = channels == 1 ? channel : channel + row_bytes;
    while (const auto task = tasks.next()) {
      const Box part = parts[*task];
      each_row(part, [&](const Row& row) {
        load.write(row, run_of(part), loaded, Target::padded);
        for (int64_t c = 0; c < channels; ++c) {
          if (channels > 1)
            copy_strided(loaded + c * size, channels * size, channel, size, part.shape[kX], size);
          thinner.pack({row[kT], row[kZ], row[kY], part.start[kX], c}, channel, part.shape[kX]);
        }
      });
    }
  });
}

void paint(const Thinner& thinner, const Pass& pass, int64_t threads) {
  const Buffer& output = pass.output;
  const Grid parts = parts_of({pass.offset, output.shape});
  const bool streams = is_streamed(output) && output.shape[kC] == 1;
  share(parts.count(), threads, [&](Tasks& tasks) {
    const Scratch scratch(kPartWidth + 64);
    while (const auto task = tasks.next()) {
      const Box part = parts[*task];
      const int64_t skipped = part.start[kX] % 64;
      const int64_t width = part.shape[kX];
      each_row(part, [&](const Row& row) {
        for (int64_t c = part.start[kC]; c < part.end(kC); ++c) {
          Index at{row[kT], row[kZ], row[kY], part.start[kX], c};
          std::byte* const to = output.address(relative({at, kOneSample}, pass.offset).start);
          at[kX] -= skipped;
          thinner.paint(at, skipped + width, scratch.data());
          if (streams) return stream_copy(to, scratch.data() + skipped, width);
          copy_strided(scratch.data() + skipped, 1, to, output.strides[kX], width, 1);
        }
      });
    }
  });
}

void run(const Thinning& thinning, const Pass& pass) {
  const int64_t threads = threads_for(sample_count(pass.domain.shape));
  Thinner thinner(thinning, pass.domain, threads);
  pack(thinner, pass, threads);
  thinner.run(Thinning::kPeel);
  thinner.run(Thinning::kFinish);
  paint(thinner, pass, threads);
}

/// The one layer is the loaded values, with zero for what has gone. A phase is a stage.
class ThinningRounds final : public Roundwise {
 public:
  ThinningRounds(const Thinning& thinning, const Shape& block)
      : Roundwise(terms_for(thinning, block)), thinning_(thinning) {}

  void advance(const Window& window) const override {
    const Buffer& layer = window.layers[0];
    const int64_t size = size_of(layer.type);
    const int64_t width = layer.shape[kX];
    const Scratch scratch(round_up(width, 64) * size);
    Thinner thinner(thinning_, window.box, 1);
    each_row({{}, layer.shape}, [&](const Row& row) {
      const Index at{0, row[kZ], row[kY], 0, 0};
      std::memcpy(scratch.data(), layer.address(at), width * size);
      thinner.pack(at, scratch.data(), width);
    });
    thinner.run(static_cast<Thinning::Stage>(window.phase),
                terms.rim[kX] / thinning_.steps(Thinning::kPeel));
    each_row(window.block, [&](const Row& row) {
      const Index at{0, row[kZ], row[kY], 0, 0};
      const std::byte* const stays = scratch.data();
      thinner.paint(at, width, scratch.data());
      if (size == 1) return void(std::memcpy(layer.address(at), stays, width));
      auto* const codes = layer.data<std::uint32_t>(at);
      for (int64_t x = 0; x < width; ++x) codes[x] = stays[x] == std::byte{0} ? 0 : codes[x];
    });
  }

  Buffer serve(const Box& /*box*/, Arrays layers) const override {
    if (!thinning_.has_strangers) return layers[0];
    Buffer mask = allocate_host(PixelType::boolean, layers[0].shape);
    const auto* const codes = layers[0].data<std::uint32_t>();
    std::transform(codes, codes + mask.bytes(), mask.data<bool>(),
                   [](std::uint32_t code) { return (code >> Thinning::kCentre & 1) != 0; });
    return mask;
  }

 private:
  // A cycle of peeling reaches a sample for each step. One of finishing reaches less far: a sample
  // for each change between odd and even. Large blocks afford the rim for several cycles.
  static Terms terms_for(const Thinning& thinning, const Shape& block) {
    const int64_t reach = thinning.steps(Thinning::kPeel);
    int64_t cycles = 8;
    for (const Axis axis : {kZ, kY, kX}) {
      if (block[axis] < thinning.frame[axis]) cycles = std::min(cycles, block[axis] / 8 / reach);
    }
    const int64_t rim = reach * std::max<int64_t>(cycles, 1);
    Thinning window = thinning;
    window.frame = block;
    return {.layers = {{thinning.type()}},
            .rim = {0, thinning.is_flat() ? 0 : rim, rim, rim, 0},
            .in_step = true,
            .phases = 2,
            .scratch = window.traits().scratch};
  }

  const Thinning& thinning_;
};

std::unique_ptr<Roundwise> in_rounds(const Thinning& thinning, PixelType /*result*/,
                                     const Grid& blocks) {
  return std::make_unique<ThinningRounds>(thinning, blocks[0].shape);
}

const Runs<Thinning> kRuns(&run);
const MakeRoundwise::Case<Thinning> kInRounds(&in_rounds);

}  // namespace
}  // namespace voxmill::cpu
