// Connected components against a flood fill.
#include "voxmill/graph/operators/components.hpp"

#include <algorithm>
#include <random>

#include "core/grid.hpp"
#include "passes.hpp"
#include "samples.hpp"

namespace voxmill::test {
namespace {

using enum PixelType;
using pattern::Components;
using Answer = Components::Answer;

std::vector<Bits> flooded(const Components& components, const Pass& pass) {
  const Box all{{}, pass.domain.shape};
  const Field value =
      tabulate(all, [&](const Index& at) { return evaluate(pass.load, at, pass.domain.start)[0]; });
  const auto key = [&](const Index& at) { return value(at) >> (components.has_marks() ? 1 : 0); };
  std::vector<Bits> answers(sample_count(all.shape), components.outside ? 1 : 0);
  std::vector<bool> is_seen(answers.size());
  const Grid frames(all, components.frame);
  for (std::int64_t k = 0; k < frames.count(); ++k) {
    const Box frame = frames[k];
    std::vector<std::vector<Index>> objects;
    each_position(frame, [&](const Index& first) {
      std::vector<Index> object;
      const auto visit = [&](const Index& at) {
        if (overlap({at, kOneSample}, frame).shape != kOneSample || key(at) == 0 ||
            key(at) != key(first) || is_seen[place_in(all, at)])
          return;
        is_seen[place_in(all, at)] = true;
        object.push_back(at);
      };
      visit(first);
      for (std::size_t next = 0; next < object.size(); ++next) {
        for (const expr::Offset& offset : components.neighbours) {
          for (const std::int64_t sign : {-1, 1}) {
            Index at = object[next];
            for (const Axis axis : kAllAxes) at[axis] += sign * offset[axis];
            visit(at);
          }
        }
      }
      if (!object.empty()) objects.push_back(object);
    });
    const auto largest = std::ranges::max_element(objects, {}, &std::vector<Index>::size);
    for (auto object = objects.begin(); object != objects.end(); ++object) {
      const bool is_marked =
          std::ranges::any_of(*object, [&](const Index& at) { return value(at) % 2; });
      const std::array<Bits, 5> by_answer{
          static_cast<Bits>(object - objects.begin() + 1), is_marked, !is_marked,
          std::ssize(*object) >= components.least, object == largest};
      for (const Index& at : *object)
        answers[place_in(all, at)] = by_answer[static_cast<int>(components.answer)];
    }
  }
  std::vector<Bits> output;
  each_position({pass.offset, pass.output.shape},
                [&](const Index& at) { output.push_back(answers[place_in(all, at)]); });
  return output;
}

const Reference<Components> kReference(&flooded);

struct Case {
  Shape shape;
  Axes axes = kSpatialAxes;
  /// 0 for a random choice of neighbours.
  int connectivity = 1;
  Answer answer = Answer::number;
  bool has_keys = false;
  double density = 0.5;
  PixelType numbers = int32;
};

Pass pass_for(const Case& given, Layout layout = Layout::dense) {
  std::mt19937 random(sample_count(given.shape) + given.connectivity);
  const auto components = std::make_shared<Components>();
  for (const Axis axis : given.axes.list()) components->frame[axis] = given.shape[axis];
  each_position({{-1, -1, -1, -1, 0}, {3, 3, 3, 3, 1}}, [&](const Index& at) {
    expr::Offset offset{};
    std::ranges::copy(at, offset.begin());
    const bool is_near = given.connectivity == 0
                             ? random() % 3 == 0
                             : 5 - std::ranges::count(at, 0) <= given.connectivity;
    const auto moves_within = [&](Axis axis) { return at[axis] == 0 || given.axes.has(axis); };
    if (offset < expr::Offset{} && is_near && std::ranges::all_of(kAllAxes, moves_within))
      components->neighbours.push_back(offset);
  });
  components->answer = given.answer;
  components->least = 4;
  components->outside = given.answer == Answer::unmarked;
  const bool has_marks = components->has_marks();
  const PixelType type = components->type =
      given.has_keys ? (has_marks ? uint64 : uint32) : (has_marks ? uint8 : boolean);
  const auto sample = [&](const Index& /*at*/) -> Bits {
    const Bits key = given.has_keys ? Bits{1 + random() % 2} << (has_marks ? 40 : 20) : 1;
    const Bits member = std::bernoulli_distribution(given.density)(random) ? key : 0;
    return has_marks ? 2 * member + (random() % 16 == 0 ? 1 : 0) : member;
  };
  Pass pass =
      make_pass(components, expr::identity(type), {generated(type, given.shape, sample, layout)});
  pass.output.type = given.answer == Answer::number ? given.numbers : boolean;
  return pass;
}

std::vector<Pass> samples() {
  Pass part = pass_for({{2, 4, 5, 37, 2}, kSpatialAxes, 3, Answer::marked, true}, Layout::reversed);
  shrink(part);
  return {pass_for({.shape = {1, 3, 31, 80, 1}, .numbers = uint16}), part,
          pass_for({{1, 3, 31, 80, 1}, kSpatialAxes, 1, Answer::largest})};
}

const Samples kSamples(&samples);

TEST(Components, MatchAFloodFill) {
  const std::array<std::pair<Shape, Axes>, 7> frames{{{{1, 9, 11, 150, 1}, "zyx"},
                                                      {{2, 1, 70, 128, 2}, "yx"},
                                                      {{3, 4, 5, 67, 1}, "tzyx"},
                                                      {{1, 2, 1, 9000, 1}, "x"},
                                                      {{1, 40, 30, 3, 1}, "zy"},
                                                      {{1, 300, 3, 1, 1}, "zyx"},
                                                      {{9, 2, 8, 33, 1}, "tyx"}}};
  for (std::size_t turn = 0; turn < (is_exhaustive() ? 420 : 35); ++turn) {
    SCOPED_TRACE(turn);
    const auto& [shape, axes] = pick(frames, turn);
    Pass pass = pass_for({shape, axes, static_cast<int>(turn % 4), static_cast<Answer>(turn % 5),
                          turn % 3 == 2, pick(std::array{0.15, 0.35, 0.6, 0.95}, turn / 4),
                          pick(std::array{int32, uint16, int64}, turn / 5)},
                         pick(kLayouts, turn / 2));
    if (turn % 11 > 7) shrink(pass);
    expect_exact(pass);
  }
}

}  // namespace
}  // namespace voxmill::test
