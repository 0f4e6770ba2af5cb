// Grey reconstruction: of whole frames, and of the windows of a frame that is done in blocks.
#include "backends/cpu/levels.hpp"
#include "backends/cpu/loading.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/roundwise.hpp"
#include "backends/shared/batches.hpp"
#include "core/copy.hpp"
#include "voxmill/expr/value.hpp"

namespace voxmill::cpu {
namespace {

using pattern::Reconstruction;

/// The result for the frames, of one channel, that `load` gives over `domain`.
Buffer reconstructed(const Reconstruction& reconstruction, const Hook& load, const Box& domain,
                     std::int64_t threads) {
  Levels levels(reconstruction, domain.shape);
  each_loaded(load, domain, threads,
              [&](const Index& at, std::int64_t count, const Interpreter& values) {
                levels.set(at, values.output(0), values.output(1), count);
              });
  levels.settle(threads);
  return levels.samples();
}

void run(const Reconstruction& reconstruction, const Pass& pass) {
  Shape channel = pass.domain.shape;
  channel[kC] = 1;
  each_batch(pass, channel, [&](const Pass& part) {
    const Buffer levels = reconstructed(reconstruction, part.load, part.domain,
                                        threads_for(sample_count(channel), 4));
    copy_samples(levels.crop({part.offset, part.output.shape}), part.output);
  });
}

/// The layers are the levels, which begin as the seeds, and the limits.
class InRounds final : public Roundwise {
 public:
  explicit InRounds(const Reconstruction& reconstruction)
      : Roundwise({.layers = {{reconstruction.type}, {reconstruction.type, false}},
                   .scratch = 3.0 * size_of(reconstruction.type) + 4}),
        reconstruction_(reconstruction) {}

  void advance(const Window& window) const override {
    Reconstruction within = reconstruction_;
    within.frame = window.box.shape;
    const std::array layers{expr::input(0, within.type), expr::input(1, within.type)};
    const Buffer levels =
        reconstructed(within, {expr::compile(layers), window.layers}, {{}, within.frame}, 1);
    copy_samples_serially(levels.crop(window.block), window.layers[0].crop(window.block));
  }

 private:
  const Reconstruction& reconstruction_;
};

std::unique_ptr<Roundwise> in_rounds(const Reconstruction& reconstruction, PixelType /*result*/,
                                     const Grid& /*blocks*/) {
  return std::make_unique<InRounds>(reconstruction);
}

const Runs<Reconstruction> kRuns(&run);
const MakeRoundwise::Case<Reconstruction> kInRounds(&in_rounds);

}  // namespace
}  // namespace voxmill::cpu
