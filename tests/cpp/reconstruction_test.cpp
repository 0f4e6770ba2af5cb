// Grey reconstruction against dilations that go on until nothing changes.
#include "voxmill/graph/operators/reconstruction.hpp"

#include <algorithm>
#include <random>

#include "core/grid.hpp"
#include "passes.hpp"
#include "samples.hpp"

namespace voxmill::test {
namespace {

using enum PixelType;
using pattern::Reconstruction;

std::vector<Bits> dilated(const Reconstruction& reconstruction, const Pass& pass) {
  const Box all{{}, pass.domain.shape};
  std::vector<Bits> levels;
  std::vector<Bits> limits;
  std::vector<Index> due;
  each_position(all, [&](const Index& at) {
    const std::vector<Bits> values = evaluate(pass.load, at, pass.domain.start);
    levels.push_back(std::min(values[0], values[1]));
    limits.push_back(values[1]);
    due.push_back(at);
  });
  Index reach{};
  for (const Axis axis : kAllAxes) reach[axis] = reconstruction.frame[axis] > 1 ? 1 : 0;
  for (std::size_t next = 0; next < due.size(); ++next) {
    const Index from = due[next];
    each_position(overlap(grown({from, kOneSample}, reach), all), [&](const Index& at) {
      const auto steps = std::ranges::count_if(kAllAxes, [&](Axis a) { return at[a] != from[a]; });
      const Bits level = std::min(levels[place_in(all, from)], limits[place_in(all, at)]);
      if (steps > reconstruction.connectivity || level <= levels[place_in(all, at)]) return;
      levels[place_in(all, at)] = level;
      due.push_back(at);
    });
  }
  std::vector<Bits> output;
  each_position({pass.offset, pass.output.shape},
                [&](const Index& at) { output.push_back(levels[place_in(all, at)]); });
  return output;
}

const Reference<Reconstruction> kReference(&dilated);

struct Case {
  Shape shape;
  Axes axes = kSpatialAxes;
  int connectivity = 1;
  PixelType type = uint32;
  /// How many different keys there are, and the share of the samples that have a seed.
  Bits keys = 200;
  double seeds = 0.01;
};

Pass pass_for(const Case& given, Layout layout = Layout::dense) {
  std::mt19937 random(sample_count(given.shape) + given.connectivity);
  const auto reconstruction = std::make_shared<Reconstruction>();
  reconstruction->type = given.type;
  for (const Axis axis : given.axes.list()) reconstruction->frame[axis] = given.shape[axis];
  reconstruction->connectivity = given.connectivity;
  const Bits top = ~Bits{0} >> (64 - 8 * size_of(given.type));
  const auto key = [&](const Index& /*at*/) {
    return random() % given.keys * (top / (given.keys - 1));
  };
  const auto seed = [&](const Index& at) {
    return std::bernoulli_distribution(given.seeds)(random) ? key(at) : 0;
  };
  const std::array values{expr::input(0, given.type), expr::input(1, given.type)};
  Pass pass = make_pass(
      reconstruction, expr::compile(values),
      {generated(given.type, given.shape, seed, layout), generated(given.type, given.shape, key)});
  pass.output.type = given.type;
  return pass;
}

std::vector<Pass> samples() {
  Pass part = pass_for({{2, 3, 5, 17, 2}, kSpatialAxes, 3, uint64, 5, 0.03}, Layout::reversed);
  shrink(part);
  return {pass_for({{1, 1, 55, 80, 1}, kSpatialAxes, 1, uint16}), part};
}

const Samples kSamples(&samples);

TEST(Reconstruction, MatchesRepeatedDilation) {
  const std::array<std::pair<Shape, Axes>, 7> frames{{{{1, 5, 11, 150, 1}, "zyx"},
                                                      {{2, 1, 70, 64, 2}, "yx"},
                                                      {{3, 4, 2, 67, 1}, "tzyx"},
                                                      {{1, 2, 1, 5000, 1}, "x"},
                                                      {{1, 20, 70, 3, 1}, "zy"},
                                                      {{1, 300, 3, 1, 1}, "zyx"},
                                                      {{9, 2, 80, 2, 1}, "tyx"}}};
  for (std::size_t turn = 0; turn < (is_exhaustive() ? 420 : 14); ++turn) {
    SCOPED_TRACE(turn);
    const auto& [shape, axes] = pick(frames, turn);
    Pass pass = pass_for({shape, axes, 1 + static_cast<int>(turn / 3 % 4),
                          pick(kKeyTypes, turn + 2), pick(std::array<Bits, 3>{200, 2, 6}, turn),
                          pick(std::array{0.002, 0.02, 1.0, 0.001, 0.3}, turn)},
                         pick(kLayouts, turn / 2));
    if (turn % 11 > 7) shrink(pass);
    expect_exact(pass);
  }
}

}  // namespace
}  // namespace voxmill::test
