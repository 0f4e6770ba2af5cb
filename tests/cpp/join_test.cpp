// The operators that make one image of several.
#include "voxmill/graph/operators/join.hpp"

#include "passes.hpp"
#include "samples.hpp"

namespace voxmill::test {
namespace {

std::vector<Bits> joined(const pattern::Join& join, const Pass& pass) {
  std::vector<Bits> output;
  each_position({pass.offset, pass.output.shape}, [&](Index at) {
    const std::int64_t channel = std::exchange(at[kC], 0);
    output.push_back(evaluate(pass.load, at, pass.domain.start, join.border)[channel]);
  });
  return output;
}

const Reference<pattern::Join> kJoined(&joined);

// Channel k is the difference to a neighbour, but for a constant second one.
Pass differences(PixelType type, int channels, Border border) {
  std::vector<expr::Value> values;
  values.reserve(channels);
  for (int k = 0; k < channels; ++k) {
    values.push_back(k == 1 ? expr::parameter(type, 7)
                            : expr::input(0, type) - expr::input(0, type, {0, k % 2, -1, k, 0}));
  }
  const auto join = std::make_shared<pattern::Join>();
  const expr::Program program = compile(values);
  join->reach = program.reach();
  join->border = border;
  Pass pass = make_pass(join, program, {noise(type, {1, 9, 5, 70, 1})});
  pass.output.shape[kC] = channels;
  return pass;
}

const Samples kSamples([] {
  return std::vector{differences(PixelType::float32, 3, Border::mirror)};
});

TEST(Join, InterleavesAnyChannelsOfAnyType) {
  for (int channels = 1; channels <= 6; ++channels) {
    for (const PixelType type : kKeyTypes) {
      Pass pass = differences(type, channels, kBorders.at(channels % 4));
      if (channels % 2 == 0) shrink(pass);
      if (channels == 6) std::tie(pass.offset[kC], pass.output.shape[kC]) = std::pair(2, 3);
      expect_exact(pass);
    }
  }
}

}  // namespace
}  // namespace voxmill::test
