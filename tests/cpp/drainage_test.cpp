// Drainage against its definition.
#include "voxmill/graph/operators/drainage.hpp"

#include <algorithm>
#include <deque>
#include <numeric>
#include <random>

#include "core/grid.hpp"
#include "passes.hpp"
#include "samples.hpp"

namespace voxmill::test {
namespace {

using enum PixelType;
using pattern::Drainage;

Bits top_of(PixelType type) { return type == uint32 ? UINT32_MAX : UINT64_MAX; }

Index moved(Index at, const Index& way) {
  for (const Axis axis : kAllAxes) at[axis] += way[axis];
  return at;
}

std::vector<Bits> drained(const Drainage& drainage, const Pass& pass) {
  const Box all{{}, pass.domain.shape};
  const auto loaded = [&](int k) {
    return tabulate(all,
                    [&](const Index& at) { return evaluate(pass.load, at, pass.domain.start)[k]; });
  };
  const Field level = loaded(0);
  const Field marker = loaded(1);
  const std::vector<Index> ways = drainage.ways();
  const auto ways_from = [&](const Index& at) {
    std::vector<Index> open = ways;
    std::erase_if(open, [&](const Index& way) {
      return !inside(moved(at, way), all.shape, Border::constant);
    });
    return open;
  };
  const auto lowest_near = [&](const Index& at) {
    Bits lowest = level(at);
    for (const Index& way : ways_from(at)) lowest = std::min(lowest, level(moved(at, way)));
    return lowest;
  };

  std::vector<std::int64_t> steps(sample_count(all.shape), -1);
  const auto steps_at = [&](const Index& at) -> std::int64_t& { return steps[place_in(all, at)]; };
  std::deque<Index> queue;
  each_position(all, [&](const Index& at) {
    if (level(at) == top_of(drainage.type) || (marker(at) == 0 && lowest_near(at) == level(at)))
      return;
    steps_at(at) = 0;
    queue.push_back(at);
  });
  for (; !queue.empty(); queue.pop_front()) {
    for (const Index& way : ways_from(queue[0])) {
      const Index next = moved(queue[0], way);
      if (level(next) != level(queue[0]) || steps_at(next) >= 0) continue;
      steps_at(next) = steps_at(queue[0]) + 1;
      queue.push_back(next);
    }
  }

  const auto downstream = [&](const Index& at) {
    std::vector<Index> best = ways_from(at);
    const Bits lowest = lowest_near(at);
    std::erase_if(best, [&](const Index& way) {
      return level(moved(at, way)) != lowest ||
             (steps_at(at) > 0 && steps_at(moved(at, way)) >= steps_at(at));
    });
    std::int64_t faces = 0;
    std::int64_t sum = 0;
    for (const Index& way : best) {
      if (std::ranges::count(way, 0) != kAxisCount - 1) break;
      ++faces;
      sum = std::inner_product(way.begin(), way.end(), at.begin(), sum);
    }
    return moved(at, best.at(faces == 0 ? 0 : (sum % faces + faces) % faces));
  };
  std::vector<Bits> labels(steps.size());
  std::vector<bool> is_known(steps.size());
  const std::function<Bits(const Index&)> label_at = [&](const Index& at) {
    const std::int64_t place = place_in(all, at);
    if (steps[place] < 0) return Bits{0};
    if (marker(at) != 0) return marker(at);
    if (!is_known[place]) labels[place] = label_at(downstream(at));
    is_known[place] = true;
    return labels[place];
  };
  std::vector<Bits> output;
  each_position({pass.offset, pass.output.shape},
                [&](const Index& at) { output.push_back(label_at(at)); });
  return output;
}

const Reference<Drainage> kReference(&drained);

struct Case {
  Shape shape;
  Axes axes = kSpatialAxes;
  int connectivity = 1;
  PixelType levels = uint32;
  PixelType labels = int32;
};

/// `level` gives all bits for a sample that is outside.
Pass pass_for(const Case& given, const Field& level, const Field& marker,
              Layout layout = Layout::dense) {
  const auto drainage = std::make_shared<Drainage>();
  drainage->type = given.levels;
  drainage->connectivity = given.connectivity;
  for (const Axis axis : given.axes.list()) drainage->frame[axis] = given.shape[axis];
  const Bits top = top_of(given.levels);
  const Field levels =
      tabulate({{}, given.shape}, [&](const Index& at) { return level(at) & top; });
  Pass pass = make_pass(
      drainage,
      expr::compile(std::array{expr::input(0, given.levels), expr::input(1, given.labels)}),
      {generated(given.levels, given.shape, levels, layout),
       generated(given.labels, given.shape, marker)});
  pass.output.type = given.labels;
  return pass;
}

/// Noise of a few levels, so that there are plateaus, ties and pits without a marker.
Pass terraces(const Case& given, int heights, Layout layout = Layout::dense) {
  std::mt19937 random(sample_count(given.shape) + heights);
  const int shift = given.levels == uint64 ? 40 : 20;
  return pass_for(
      given,
      [&](const Index& /*at*/) {
        return random() % 9 == 0 ? UINT64_MAX : random() % heights << shift;
      },
      [&](const Index& /*at*/) -> Bits { return random() % 25 == 0 ? 1 + random() % 100 : 0; },
      layout);
}

/// Lanes along x with walls between. Each has one marker, two of one label or of two, or none; the
/// last has two, and a terrace that drains onto its middle.
Pass lanes(std::int64_t length) {
  return pass_for(
      {{1, 1, 11, length, 1}},
      [&](const Index& at) -> Bits {
        if (at[kY] == 10 || (at[kY] == 9 && at[kX] == length / 2)) return 8;
        return at[kY] % 2 == 0 ? 7 : UINT64_MAX;
      },
      [&](const Index& at) -> Bits {
        if (at[kX] == 0) return at[kY] == 6 || at[kY] > 8 ? 0 : 1 + at[kY];
        return at[kX] < length - 1 ? 0 : at[kY] == 2 ? 3 : at[kY] == 4 || at[kY] == 8 ? 50 : 0;
      });
}

std::vector<Pass> samples() {
  Pass part = terraces({{2, 4, 5, 9, 2}, kSpatialAxes, 2, uint64, uint8}, 3, Layout::reversed);
  shrink(part);
  return {lanes(140), part};
}

const Samples kSamples(&samples);

TEST(Drainage, FollowsItsDefinition) {
  const std::array<std::pair<Shape, Axes>, 7> frames{{{{1, 9, 11, 70, 1}, "zyx"},
                                                      {{2, 1, 40, 64, 2}, "yx"},
                                                      {{3, 4, 5, 33, 1}, "tzyx"},
                                                      {{1, 2, 1, 2000, 1}, "x"},
                                                      {{1, 20, 70, 3, 1}, "zy"},
                                                      {{1, 100, 3, 1, 1}, "zyx"},
                                                      {{3, 1, 1, 1, 1}, "zyx"}}};
  for (std::size_t turn = 0; turn < (is_exhaustive() ? 140 : 14); ++turn) {
    SCOPED_TRACE(turn);
    const auto& [shape, axes] = pick(frames, turn);
    Pass pass =
        terraces({shape, axes, 1 + static_cast<int>(turn % 4), turn % 3 == 2 ? uint64 : uint32,
                  pick(std::array{int32, uint8, int64, uint16, int32}, turn)},
                 pick(std::array{2, 1, 4, 1000}, turn / 2), pick(kLayouts, turn / 2));
    if (turn % 5 == 3) shrink(pass);
    expect_exact(pass);
  }
}

TEST(Drainage, SettlesLongPlateaus) { expect_exact(lanes(1200)); }

}  // namespace
}  // namespace voxmill::test
