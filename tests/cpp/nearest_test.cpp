// The operators of distance transforms.
#include "voxmill/graph/operators/nearest.hpp"

#include <random>

#include "backends/cpu/cpu.hpp"
#include "passes.hpp"
#include "samples.hpp"

namespace voxmill::test {
namespace {

using pattern::Gap;
using pattern::Parabolas;

Field loaded(const Pass& pass, std::size_t output) {
  return tabulate({{}, pass.domain.shape}, [&](const Index& at) {
    return evaluate(pass.load, at, pass.domain.start).at(output);
  });
}

std::vector<Bits> gaps(const Gap& gap, const Pass& pass) {
  const Field key = loaded(pass, 0);
  std::vector<Bits> output;
  each_position({pass.offset, pass.output.shape}, [&](const Index& at) {
    const Bits unwanted = gap.answer == Gap::Answer::to_other ? key(at) : 0;
    for (std::int64_t steps = 0; steps <= gap.reach; ++steps) {
      for (const std::int64_t x : {at[kX] - steps, at[kX] + steps}) {
        const Index other{at[kT], at[kZ], at[kY], x, at[kC]};
        if (x >= 0 && x < pass.domain.shape[kX] && key(other) != unwanted)
          return output.push_back(gap.answer == Gap::Answer::nonzero ? key(other) : steps);
      }
    }
    output.push_back(gap.answer == Gap::Answer::nonzero ? 0 : gap.reach + 1);
  });
  return output;
}

std::vector<Bits> least_offers(const Parabolas& parabolas, const Pass& pass) {
  const Axis axis = parabolas.axis;
  const Field cost = loaded(pass, 0);
  const Field tag = loaded(pass, pass.load.program.outputs.size() - 1);
  const Field result = [&](const Index& at) {
    Bits least = parabolas.cap;
    Bits winner = 0;
    Index other = at;
    for (other[axis] = 0; other[axis] < pass.domain.shape[axis]; ++other[axis]) {
      const std::int64_t steps = other[axis] - at[axis];
      const bool is_free =
          parabolas.answer == Parabolas::Answer::cost_within && tag(other) != tag(at);
      const Bits offer = (is_free ? 0 : cost(other)) + parabolas.weight * steps * steps;
      if (offer < least) std::tie(least, winner) = std::pair(offer, tag(other));
    }
    return parabolas.answer == Parabolas::Answer::tag ? winner : least;
  };
  return stored(pass, {result});
}

const Reference<Gap> kGaps(&gaps);
const Reference<Parabolas> kOffers(&least_offers);

/// Keys change about once in `apart` samples, and some rows have none.
Pass gap_pass(Gap::Answer answer, PixelType type, const Shape& shape, std::int64_t reach,
              unsigned apart, Layout layout = Layout::dense) {
  const auto gap = std::make_shared<Gap>();
  gap->answer = answer;
  gap->length = shape[kX];
  gap->reach = reach;
  std::mt19937_64 random(apart);
  Bits key = 0;
  const auto sample = [&](const Index& at) {
    if (random() % apart == 0) key = key == 0 || random() % 3 == 0 ? random() : 0;
    return at[kY] == 1 ? 0 : key >> (64 - 8 * size_of(type));
  };
  Pass pass = make_pass(gap, expr::identity(type), {generated(type, shape, sample, layout)});
  if (answer != Gap::Answer::nonzero)
    pass.output.type = reach < 255 ? PixelType::uint8 : PixelType::uint16;
  return pass;
}

/// About one sample in `apart` has a cost under the cap. They are few values, so offers tie.
Pass parabolas_pass(Parabolas::Answer answer, PixelType type, Axis axis, const Shape& shape,
                    std::int64_t reach, unsigned apart, Layout layout = Layout::dense) {
  const auto parabolas = std::make_shared<Parabolas>();
  parabolas->answer = answer;
  parabolas->axis = axis;
  parabolas->length = shape[axis];
  parabolas->weight = type == PixelType::int32 ? 3 : 1'000'000'007'000;
  parabolas->cap = parabolas->weight * reach * reach;
  std::mt19937_64 random(apart);
  const auto cost = [&](const Index& /*at*/) -> Bits {
    if (random() % apart != 0) return parabolas->cap;
    return std::min<Bits>(parabolas->cap,
                          random() % 4 * parabolas->weight * (1 + apart / 50 * 900));
  };
  const auto tag = [&](const Index& at) -> Bits {
    const auto stretch = static_cast<Bits>(at[axis] + at[kX]) / (2 * Bits{apart});
    return answer == Parabolas::Answer::tag ? random() % 1000 : stretch % 2;
  };
  std::vector inputs{generated(type, shape, cost, layout)};
  std::vector values{expr::input(0, type)};
  if (answer != Parabolas::Answer::cost) {
    inputs.push_back(generated(type, shape, tag));
    values.push_back(expr::input(1, type));
  }
  return make_pass(parabolas, compile(values), inputs);
}

const Samples kSamples([] {
  return std::vector{
      gap_pass(Gap::Answer::to_other, PixelType::uint8, {1, 1, 3, 1056, 1}, 1055, 200),
      gap_pass(Gap::Answer::nonzero, PixelType::uint32, {1, 1, 3, 45, 2}, 9, 20),
      parabolas_pass(Parabolas::Answer::tag, PixelType::int32, kY, {1, 1, 75, 33, 1}, 80, 60)};
});

TEST(Gap, FindsTheNearestKeyInRowsOfAnyLength) {
  std::size_t turn = 0;
  for (const std::int64_t length : {2100, 1, 31, 64, 65, 256, 1025}) {
    for (int answer = 0; answer < 3; ++answer, ++turn) {
      Pass pass = gap_pass(static_cast<Gap::Answer>(answer), pick(kKeyTypes, turn),
                           {1, 1, 4, length, turn % 5 == 4 ? 3 : 1},
                           turn % 4 == 3 ? length / 9 : length - 1,
                           pick(std::array{700U, 2U, 40U, 9U, 1U}, turn), pick(kLayouts, turn));
      if (turn % 2 == 1) shrink(pass);
      expect_exact(pass);
    }
  }
}

TEST(Parabolas, FindTheLeastOfferNearAndFar) {
  std::size_t turn = 0;
  for (const std::int64_t length : {130, 1, 7, 8, 26, 64, 65, 521}) {
    for (int answer = 0; answer < 3; ++answer) {
      for (const PixelType type : {PixelType::int32, PixelType::int64}) {
        const Axis axis = pick(std::array{kY, kZ, kT, kY, kZ}, turn);
        Shape shape{1, 1, 1, length > 200 ? 3 : 19, turn % 7 == 0 ? 2 : 1};
        shape[axis] = length;
        Pass pass = parabolas_pass(
            static_cast<Parabolas::Answer>(answer), type, axis, shape,
            pick(std::array<std::int64_t, 7>{length + 60, 25, 5, length, 24, length, 90}, turn),
            pick(std::array{100U, 1U, 60U, 9U, 200U}, turn), pick(kLayouts, turn / 2));
        if (turn++ % 4 == 1) shrink(pass);
        expect_exact(pass);
      }
    }
  }
}

// Half of the lines have their only low cost at one end, and half at the other.
TEST(Parabolas, TakeLinesThatDisagreeOneAtATime) {
  const Shape shape{1, 1, 700, 2, 1};
  Pass pass = parabolas_pass(Parabolas::Answer::cost, PixelType::int32, kY, shape, 700, 1);
  pass.load.inputs[0] = generated(PixelType::int32, shape, [](const Index& at) {
    return at[kY] == 699 * at[kX] ? 0 : 3 * 700 * 700;
  });
  expect_exact(pass, [](const auto& check) { check(cpu::device()); });
}

}  // namespace
}  // namespace voxmill::test
