// Drainage: of whole frames, and of the windows of a frame that is done in blocks.
#include "backends/cpu/basins.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/cpu/simd/targets.hpp"
#include "backends/cpu/workers.hpp"
#include "backends/roundwise.hpp"
#include "backends/shared/batches.hpp"
#include "core/copy.hpp"
#include "voxmill/expr/value.hpp"

namespace voxmill::cpu {
namespace {

using pattern::Drainage;

void run(const Drainage& drainage, const Pass& whole) {
  Shape channel = whole.domain.shape;
  channel[kC] = 1;
  each_batch(whole, batch_within(channel, drainage.frame), [&](const Pass& pass) {
    const Box all{{}, pass.domain.shape};
    Basins basins(drainage, pass.output.type, all.shape, threads_for(sample_count(all.shape), 4));
    basins.load(pass.load, pass.domain);
    basins.count_steps(all);
    basins.drain(all, {});
    copy_samples(basins.labels().crop({pass.offset, pass.output.shape}), pass.output);
  });
}

/// The steps settle in the first phase, and the labels in the second.
class InRounds final : public Roundwise {
 public:
  InRounds(const Drainage& drainage, PixelType result)
      : Roundwise({.layers = {{drainage.type, false}, {result}, {PixelType::uint32}},
                   .phases = 2,
                   .scratch = size_of(drainage.type) + size_of(result) + 12.0}),
        drainage_(drainage) {}

  Arrays begin(const Box& /*box*/, Arrays loaded) const override {
    const Basins basins = basins_of(loaded);
    return {loaded[kLevels], basins.labels(), basins.steps()};
  }

  void advance(const Window& window) const override {
    Basins basins = basins_of(window.layers);
    copy_samples_serially(window.layers[kSteps], basins.steps());
    if (window.phase == 0) {
      basins.count_steps(window.block);
      return copy_samples_serially(basins.steps(), window.layers[kSteps]);
    }
    basins.drain(window.block, window.box.start);
    copy_samples_serially(basins.labels(), window.layers[kLabels]);
  }

  Buffer serve(const Box& /*box*/, Arrays layers) const override { return layers[kLabels]; }

 private:
  enum Name : std::uint8_t { kLevels, kLabels, kSteps };

  Basins basins_of(const Arrays& layers) const {
    settle_simd();
    const Buffer& labels = layers[kLabels];
    Drainage within = drainage_;
    within.frame = labels.shape;
    Basins basins(within, labels.type, labels.shape, 1);
    const std::array values{expr::input(0, within.type), expr::input(1, labels.type)};
    basins.load({expr::compile(values), {layers[kLevels], labels}}, {{}, labels.shape});
    return basins;
  }

  const Drainage& drainage_;
};

std::unique_ptr<Roundwise> in_rounds(const Drainage& drainage, PixelType result,
                                     const Grid& /*blocks*/) {
  return std::make_unique<InRounds>(drainage, result);
}

const Runs<Drainage> kRuns(&run);
const MakeRoundwise::Case<Drainage> kInRounds(&in_rounds);

}  // namespace
}  // namespace voxmill::cpu
