// Ranks of any footprint, by networks and by sorting.
#include <algorithm>
#include <random>

#include "backends/shared/network.hpp"
#include "examples.hpp"
#include "samples.hpp"

namespace voxmill::test {
namespace {

using enum PixelType;
using pattern::Rank;

/// About `share` of the box's places, and the rank that is `quantile` of the way through them.
Rank scattered(PixelType type, const Index& radius, Border border, double share, double quantile) {
  Rank rank = median(type, radius, border);
  std::mt19937 random(rank.rank);
  rank.footprint.resize(2 * rank.rank + 1);
  for (std::uint8_t& place : rank.footprint) place = random() % 1000 < share * 1000 ? 1 : 0;
  rank.footprint[random() % rank.footprint.size()] = 1;
  rank.rank = static_cast<std::int64_t>(quantile * (std::ranges::count(rank.footprint, 1) - 1));
  return rank;
}

/// Three values in patches, so that most keys of a window are equal.
Buffer patches(PixelType type, const Shape& shape) {
  return generated(type, shape, [](const Index& at) {
    return pick(std::array{Bits{0}, Bits{7}, ~Bits{0}}, at[kX] / 23 + at[kY] / 9 + at[kZ] / 3);
  });
}

// A network that is right for all zeros and ones is right for all keys.
TEST(Network, SelectsEveryRankOfAllZerosAndOnes) {
  const Members members(scattered(uint8, {0, 0, 1, 1}, Border::nearest, 0.8, 0));
  for (std::int64_t rank = 0; rank < members.count; ++rank) {
    const Network network(members, rank, {1, 1, 2, 1, 1});
    std::vector<int> values(network.steps.size());
    for (unsigned ones = 0; ones < 1U << network.keys.size(); ++ones) {
      for (std::size_t k = 0; k < values.size(); ++k) {
        using Kind = Network::Step::Kind;
        const auto [kind, a, b] = network.steps[k];
        if (kind == Kind::key) values[k] = ones >> a & 1;
        if (kind == Kind::lower) values[k] = values[a] & values[b];
        if (kind == Kind::higher) values[k] = values[a] | values[b];
        if (kind != Kind::result) continue;
        std::int64_t zeros = 0;
        for (std::size_t key = 0; key < network.keys.size(); ++key) {
          Index at = network.keys[key];
          at[kY] -= network.results[b][kY];
          zeros += members.has(at) && (ones >> key & 1) == 0 ? 1 : 0;
        }
        ASSERT_EQ(values[a], zeros <= rank ? 1 : 0);
      }
    }
  }
}

TEST(Network, SharesWorkBetweenNeighbours) {
  const Members members(median(uint8, {0, 0, 2, 2}, Border::nearest));
  const auto steps = [&](std::int64_t rows) {
    return std::ssize(Network(members, 12, {1, 1, rows, 1, 1}).steps);
  };
  EXPECT_LT(steps(8), 3 * steps(1));
}

TEST(Rank, TakesAnyFootprintAlongAnyAxes) {
  const std::vector<Index> radii{{0, 0, 2, 3},   {0, 1, 2, 1},   {0, 0, 15, 16}, {0, 5, 4, 5},
                                 {1, 1, 1, 1},   {2, 2, 3, 3},   {0, 0, 0, 500}, {0, 14, 15, 0},
                                 {15, 0, 0, 14}, {0, 0, 450, 0}, {3, 0, 0, 0},   {0, 0, 1, 1}};
  const std::vector<Shape> shapes{{2, 3, 11, 21, 2}, {1, 1, 19, 70, 1}, {3, 9, 4, 5, 1}};
  for (std::size_t turn = 0; turn < radii.size(); ++turn) {
    SCOPED_TRACE(testing::PrintToString(radii[turn]));
    const Rank rank = scattered(pick(kKeyTypes, turn), radii[turn], pick(kBorders, turn),
                                turn + 1 < radii.size() ? 0.9 : 0,
                                pick(std::array{0.5, 0.0, 0.3, 1.0, 0.8}, turn));
    Pass pass = plain(rank, pick(shapes, turn), pick(kLayouts, turn));
    if (turn % 2 == 1) shrink(pass);
    expect_exact(pass);
  }
}

TEST(Rank, SlidesOverSeveralTilesOfNoiseAndOfEqualKeys) {
  const Shape shape{1, 1, 70, 140, 1};
  for (std::size_t turn = 0; turn < kKeyTypes.size(); ++turn) {
    const PixelType type = kKeyTypes[turn];
    const Rank rank = turn % 2 == 0 ? median(type, {0, 0, 11, 11}, kBorders[turn])
                                    : scattered(type, {0, 0, 11, 11}, kBorders[turn], 0.8, 0.4);
    expect_exact(plain(rank, shape));
    expect_exact(make_pass(rank, expr::identity(type), {patches(type, shape)}));
  }
}

TEST(Rank, TakesWindowsOfMoreThanSixteenBits) {
  expect_exact(plain(median(uint16, {0, 0, 130, 129}, Border::reflect), {1, 1, 3, 9, 1}));
  expect_exact(plain(scattered(uint8, {0, 20, 20, 20}, Border::wrap, 0.5, 0.7), {1, 2, 3, 4, 1}));
}

std::vector<Pass> rank_samples() {
  return {plain(scattered(uint16, {0, 1, 1, 1}, Border::constant, 0.3, 0.5), {1, 3, 5, 9, 3}),
          plain(scattered(uint8, {0, 1, 20, 20}, Border::constant, 0.001, 0.5), {1, 2, 21, 25, 1}),
          plain(scattered(uint8, {0, 0, 50, 50}, Border::constant, 0.05, 0.5), {1, 1, 2, 2, 1}),
          plain(correlation(float32, {0, 0, 2, 3}, Border::constant), {1, 1, 18, 172, 3})};
}

const Samples kSamples(&rank_samples);

}  // namespace
}  // namespace voxmill::test
