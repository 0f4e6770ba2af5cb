// Scans, folds and histograms.
#include "examples.hpp"

namespace voxmill::test {
namespace {

using expr::input;
using expr::Value;
using Kind = pattern::Fold::Kind;

const std::vector<Shape> kShapes{
    {1, 1, 1, 1, 1}, {2, 3, 5, 7, 3}, {2, 2, 2, 2300, 1}, {3, 2, 1, 1, 70}};
const std::vector<Axes> kChoices{"tzyxc", "zyx", "yx", "tyx", "yxc"};

TEST(Scan, SumsAlongX) {
  const expr::Program program = compile(input(0, PixelType::int64) + expr::index(kX));
  std::size_t turn = 0;
  for (const Shape& shape : kShapes) {
    const Buffer image = noise(PixelType::int64, shape, pick(kLayouts, turn++));
    expect_exact(make_pass(pattern::Scan{}, program, {image}));
  }
}

TEST(Fold, ReducesEveryTypeOverAnyAxes) {
  const Value bits = input(0, PixelType::int64);
  std::vector<Value> values;
  std::vector<Kind> kinds;
  for (const Kind kind : {Kind::sum, Kind::min, Kind::max}) {
    values.insert(values.end(), {bits < 0, bits, expr::index(kZ)});
    for (const int size : {1, 2, 4}) {
      for (const bool sign : {false, true})
        values.push_back(reinterpret(bits, integer_type(size, sign)));
    }
    kinds.resize(values.size(), kind);
  }
  std::size_t turn = 0;
  for (const Axes over : kChoices) {
    for (const Shape& shape : kShapes) {
      const Buffer image = noise(PixelType::int64, shape, pick(kLayouts, turn++));
      expect_exact(tabled(make_pass(pattern::Fold{over, kinds}, compile(values), {image}), over,
                          std::ssize(kinds)));
    }
  }
}

TEST(Fold, SumsPastThirtyTwoBitsAmongThreads) {
  const Buffer image = noise(PixelType::uint16, {2, 3, 300, 201, 1});
  for (const Axes over : {Axes("tzyx"), Axes("zyx")}) {
    expect_exact(tabled(
        make_pass(pattern::Fold{over, {Kind::sum}}, expr::identity(image.type), {image}), over, 1));
  }
}

TEST(Histogram, SkipsValuesWithoutABin) {
  std::size_t turn = 0;
  for (const Axes over : kChoices) {
    for (const Shape& shape : kShapes) {
      const Buffer image = noise(PixelType::int8, shape, pick(kLayouts, turn++));
      expect_exact(counting(input(0, image.type), image, over, turn % 3 == 0 ? 300 : 100));
    }
  }
}

TEST(Histogram, CountsEveryValueOfUint16) {
  // Noise, a constant stretch, and one with a rare exception.
  const auto sample = [](const Index& at) -> Bits {
    if (at[kZ] == 0) return (at[kX] * 7919 + at[kY] * 104729) % 65536;
    return at[kZ] == 2 && at[kX] % 97 == 0 ? 0 : 65535;
  };
  const Buffer image = generated(PixelType::uint16, {1, 3, 400, 333, 1}, sample);
  expect_exact(counting(input(0, image.type), image, "zyx", 65536));
  expect_exact(counting(input(0, image.type), image, "yx", 65535));
}

TEST(Histogram, TakesMillionsOfBins) {
  const Buffer image = noise(PixelType::int64, {1, 1, 30, 1001, 1});
  // Values whose low 32 bits alone would fit a bin must not be counted.
  expect_exact(counting(input(0, image.type) & 0x1003fffff, image, "yx", 3'000'000));
  expect_exact(
      counting(reinterpret(input(0, image.type), PixelType::int32) >> 9, image, "yx", 3'000'000));
}

}  // namespace
}  // namespace voxmill::test
