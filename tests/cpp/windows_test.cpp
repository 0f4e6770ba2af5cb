// The patterns with a window and two hooks: lines and ranks.
#include <cmath>

#include "examples.hpp"

namespace voxmill::test {
namespace {

using expr::input;
using expr::Value;
using pattern::Lines;
using pattern::Rank;

constexpr PixelType kFloat = PixelType::float32;
const std::vector<Shape> kShapes{
    {1, 1, 1, 1, 1}, {2, 3, 2, 5, 1}, {1, 7, 11, 67, 1}, {4, 5, 6, 23, 3}, {1, 2, 5, 600, 1}};

/// Each radius meets each shape, while types, borders and layouts take turns.
void sweep(auto make_filter, const auto& types, const std::vector<Index>& radii) {
  for (std::size_t r = 0; r < radii.size(); ++r) {
    for (std::size_t s = 0; s < kShapes.size(); ++s) {
      SCOPED_TRACE(testing::PrintToString(radii[r]));
      const auto filter = make_filter(pick(types, r), radii[r], pick(kBorders, r + s));
      expect_exact(plain(filter, kShapes[s]));
      Pass part = plain(filter, kShapes[s], pick(kLayouts, r + 2 * s));
      shrink(part);
      expect_exact(part);
    }
  }
}

const std::vector<Index> kLineRadii{{0, 0, 0, 1},  {0, 0, 2, 0},  {0, 3, 0, 0},  {2, 0, 0, 0},
                                    {0, 0, 4, 9},  {0, 2, 1, 3},  {1, 0, 3, 0},  {0, 1, 0, 2},
                                    {0, 0, 0, 33}, {0, 20, 0, 0}, {0, 0, 17, 0}, {0, 0, 0, 0}};

TEST(Lines, CorrelatesAlongAnyAxes) {
  sweep(correlation, std::array{kFloat, kFloat, PixelType::float64}, kLineRadii);
}

TEST(Lines, TakesMaximaAlongAnyAxes) { sweep(maximum, kKeyTypes, kLineRadii); }

TEST(Lines, SlidesAlongLongAxesWithEveryBorder) {
  for (const Border border : kBorders) {
    for (const Axis axis : pattern::kLineOrder) {
      Shape shape{1, 1, 2, 3, 1};
      shape[axis] = axis == kX ? 4500 : 70;
      Index radius{};
      radius[axis] = axis == kX ? 26 : 6;
      expect_exact(plain(correlation(kFloat, radius, border), shape));
      expect_exact(plain(maximum(PixelType::uint32, radius, border), shape));
    }
  }
}

TEST(Lines, TakesWindowsFarLargerThanTheImage) {
  for (const Border border : kBorders) {
    for (const Axis axis : pattern::kLineOrder) {
      Index radius{};
      radius[axis] = 300;
      expect_exact(plain(correlation(kFloat, radius, border), {2, 3, 4, 5, 2}));
      expect_exact(plain(maximum(PixelType::uint16, radius, border), {2, 3, 4, 5, 2}));
    }
  }
}

TEST(Lines, TakesMaximaOfEveryLengthAlongX) {
  std::size_t turn = 0;
  for (const std::int64_t radius : {2, 3, 6, 8, 31, 32, 127, 128, 150, 520, 700}) {
    // The top of a long window of bytes would be 255 throughout, so they get a few peaks.
    const PixelType type = pick(kKeyTypes, ++turn / 2);
    const Shape shape{1, 1, 1, 2500, turn % 3 == 0 ? 3 : 1};
    const auto peaks = [&](const Index& at) -> Bits {
      return (at[kX] + at[kC]) % (2 * radius + 2) == 0 ? 255 - at[kX] % 97 : at[kX] % 151;
    };
    expect_exact(make_pass(maximum(type, {0, 0, 0, radius}, pick(kBorders, turn)),
                           expr::identity(type), {generated(type, shape, peaks)}));
  }
}

TEST(Lines, KeepsSignedZerosAndConfinesNan) {
  const auto sample = [](const Index& at) {
    const bool middle = at[kY] == 9 && at[kX] == 40;
    return expr::sample_bits(kFloat, middle        ? NAN
                                     : at[kX] < 20 ? -0.0
                                     : at[kX] < 70 ? 1e-41
                                                   : INFINITY);
  };
  Lines mean{.terms = {{}}};
  mean.terms[0][kX] = {2, std::vector(5, 0.25)};
  mean.terms[0][kY] = {1, std::vector(3, 0.5)};
  expect_exact(
      make_pass(mean, expr::identity(kFloat), {generated(kFloat, {1, 1, 20, 80, 1}, sample)}));
}

TEST(Lines, GivesSeveralTermsToTheStoreHook) {
  for (const std::int64_t depth : {0, 2}) {
    // Three terms that share beginnings, one that repeats, a narrower one and a scaling.
    Lines lines =
        correlation(kFloat, {0, depth, 2, 2}, depth == 0 ? Border::constant : Border::reflect);
    const pattern::Separable other = windows({0, depth, 2, 2}, true, 5);
    lines.terms.resize(4, lines.terms[0]);
    for (const Axis axis : {kZ, kY, kX}) lines.terms[axis - kZ][axis] = other[axis];
    lines.terms[3] = lines.terms[1];
    lines.terms.push_back(windows({0, depth / 2, 0, 1}, true));
    lines.terms.emplace_back()[kY].weights = {-1.5};
    Value sum = convert(input(6, PixelType::uint8), kFloat);
    for (int term = 0; term < 6; ++term) sum = sum * 0.5 + input(term, kFloat);
    for (const Shape& shape : kShapes) {
      Pass pass =
          make_pass(lines, compile(convert(input(0, PixelType::int8), kFloat) * input(1, kFloat)),
                    {noise(PixelType::int8, shape), noise(kFloat, shape, Layout::planar)});
      shrink(pass);
      pass.store = {compile(convert(sum, PixelType::int32)),
                    {noise(PixelType::uint8, pass.output.shape, Layout::cropped)}};
      pass.output.type = PixelType::int32;
      expect_exact(pass);
    }
  }
}

TEST(Lines, CutsALargeImageIntoTiles) {
  expect_exact(plain(correlation(kFloat, {0, 3, 2, 1}, Border::wrap), {1, 21, 97, 301, 1}));
  expect_exact(
      plain(maximum(PixelType::uint16, {0, 2, 1, 3}, Border::mirror), {1, 20, 50, 700, 1}));
}

TEST(Lines, WalksDownWidePlanesWithAnyChannels) {
  for (std::size_t turn = 0; turn < 6; ++turn) {
    const auto channels = static_cast<std::int64_t>(turn + 1);
    const Shape shape{1, turn % 2 == 0 ? 1 : 2, 37, channels < 5 ? 530 / channels : 520, channels};
    const Index radius{0, 0, pick(std::array{8, 1, 11}, turn), pick(std::array{3, 16}, turn)};
    const Lines lines = turn % 3 == 1 ? maximum(pick(kKeyTypes, turn), radius, pick(kBorders, turn))
                                      : correlation(kFloat, radius, pick(kBorders, turn));
    Pass pass = plain(lines, shape, pick(kLayouts, turn));
    if (turn % 2 == 0) shrink(pass);
    expect_exact(pass);
  }
}

TEST(Rank, TakesMediansOfThreeAlongAnyAxes) {
  sweep(median, kKeyTypes,
        {{0, 0, 1, 1},
         {0, 1, 1, 1},
         {0, 1, 0, 1},
         {1, 1, 1, 0},
         {0, 1, 1, 1},
         {0, 1, 1, 0},
         {1, 0, 1, 1},
         {1, 0, 0, 1}});
}

TEST(Rank, TakesMediansOfAnyBox) {
  sweep(median, kKeyTypes,
        {{0, 0, 0, 4},
         {0, 0, 2, 2},
         {1, 1, 1, 1},
         {0, 2, 0, 0},
         {0, 0, 3, 3},
         {0, 2, 2, 1},
         {0, 0, 0, 0}});
}

TEST(Rank, FindsEveryRank) {
  for (const std::int64_t radius : {1, 3}) {
    Rank rank = median(PixelType::uint8, {0, 0, radius, radius}, Border::reflect);
    for (const std::int64_t place : {0L, 1L, rank.rank - 1, rank.rank + 2, 2 * rank.rank}) {
      rank.rank = place;
      expect_exact(plain(rank, {1, 1, 9, 70, 1}));
    }
  }
}

TEST(Rank, TakesRepeatedAndExtremeKeys) {
  for (const PixelType type : kKeyTypes) {
    const std::array<Bits, 5> keys{0, 1, Bits{1} << (8 * size_of(type) - 1), ~Bits{1}, ~Bits{0}};
    const auto sample = [&](const Index& at) {
      return pick(keys, at[kX] / 9 + at[kX] * at[kY] % 3);
    };
    for (const Index& radius : {Index{0, 0, 2, 2}, Index{0, 0, 3, 3}}) {
      expect_exact(make_pass(median(type, radius, Border::nearest), expr::identity(type),
                             {generated(type, {1, 1, 9, 90, 1}, sample)}));
    }
  }
}

TEST(Rank, TakesBoxesFarLargerThanTheImage) {
  for (std::size_t turn = 0; turn < kBorders.size(); ++turn) {
    Rank rank = median(pick(kKeyTypes, turn), {0, 2, 5, 7}, kBorders[turn]);
    rank.rank += 30 * static_cast<std::int64_t>(turn);
    expect_exact(plain(rank, {1, 3, 4, 9, 2}));
  }
}

TEST(Rank, RunsItsHooksOnEveryTile) {
  const Shape shape{1, 35, 15, 530, 1};
  const Value key = reinterpret(input(0, PixelType::int16), PixelType::uint16) ^ 0x8000;
  Pass pass = make_pass(median(PixelType::uint16, {0, 1, 1, 1}, Border::wrap), compile(key),
                        {noise(PixelType::int16, shape)});
  pass.store = {compile(convert(input(0, PixelType::uint16), kFloat) - input(1, kFloat)),
                {noise(kFloat, shape)}};
  pass.output.type = kFloat;
  expect_exact(pass);
}

}  // namespace
}  // namespace voxmill::test
