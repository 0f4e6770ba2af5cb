// The gather pattern. The weights and the modes themselves are checked against peers in Python.
#include "voxmill/graph/operators/gather.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "core/grid.hpp"
#include "passes.hpp"
#include "samples.hpp"

namespace voxmill::test {
namespace {

using enum PixelType;
using enum Interpolation;
using pattern::Gather;

template <class Real>
struct Loops {
  using Position = std::int64_t;
#define INLINE static
#define UNROLL
#define REAL_FMA std::fma
#include "backends/gather.inc"

  struct Tap {
    std::int64_t voxel;
    Real weight;
  };

  // None for a position outside.
  static std::vector<Tap> taps_at(const Gather& gather, int k, double position) {
    const std::int64_t length = gather.source[Gather::axis(k)];
    const int mode = static_cast<int>(gather.mode);
    const int count = gather.taps(k);
    const double near = snapped(position);
    if (!(near >= inside_from(mode, gather.grid_mode) &&
          near < inside_until(length, mode, gather.grid_mode)))
      return {};
    if (sizeof(Real) == 4 || count == 1) position = near;
    position = continued(position, length, mode, gather.grid_mode);
    const double cell = std::floor(count == 1 ? position + 0.5 : position);
    std::array<Real, 6> weights{1};
    if (count == 2) linear_weights(position - cell, weights.data(), 1);
    if (count == 4) cubic_weights(position - cell, weights.data(), 1);
    if (count == 6) lanczos_weights(position - cell, weights.data(), 1);
    std::vector<Tap> taps;
    for (int i = 0; i < count; ++i) {
      if (weights[i] == 0 && count != 4) continue;
      const Index at{std::llround(cell) - (count - 1) / 2 + i};
      taps.push_back(
          {inside(at, {length, 1, 1, 1, 1}, gather.tap_border(k)).value()[0], weights[i]});
    }
    return taps;
  }

  static Bits sample(const Gather& gather, const Pass& pass, const Index& at) {
    const std::vector<Bits> values = evaluate(pass.load, at);
    std::array<std::vector<Tap>, 3> taps;
    for (int k = 0; k < 3; ++k) {
      double position = gather.map[k][3];
      for (const Axis axis : {kY, kX, kZ}) {
        position = std::fma(static_cast<double>(pass.domain.start[axis] + at[axis]),
                            gather.map[k][column_of(axis)], position);
      }
      for (std::size_t j = 0; j < gather.pushes.size(); ++j)
        position = std::fma(std::bit_cast<double>(values[j]), gather.pushes[j][k], position);
      taps[k] = taps_at(gather, k, position);
      if (taps[k].empty()) return gather.outside;
    }
    const Table& table = pass.tables[0];
    const auto read = [&](const Tap& z, const Tap& y, const Tap& x) {
      const Index voxel{gather.source[kT] == 1 ? 0 : at[kT], z.voxel, y.voxel, x.voxel, at[kC]};
      const Box place = relative({voxel, kOneSample}, table.start);
      EXPECT_EQ(overlap(place, {{}, table.buffer.shape}), place);
      return apply(expr::Op::convert, gather.type, table.buffer.type,
                   bits_at(table.buffer, place.start));
    };
    if (gather.all_taps() == 1) return read(taps[2][0], taps[1][0], taps[0][0]);
    return gather.votes() ? vote(gather.type, taps, read) : sum(taps, read);
  }

  static Bits sum(const std::array<std::vector<Tap>, 3>& taps, const auto& read) {
    using Word = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
    Real total = -0.0;
    for (const Tap& x : taps[0]) {
      Real across_y = -0.0;
      for (const Tap& y : taps[1]) {
        Real across_z = -0.0;
        for (const Tap& z : taps[2])
          across_z =
              std::fma(z.weight, std::bit_cast<Real>(static_cast<Word>(read(z, y, x))), across_z);
        across_y = std::fma(y.weight, across_z, across_y);
      }
      total = std::fma(x.weight, across_y, total);
    }
    return std::bit_cast<Word>(total);
  }

  static Bits vote(PixelType type, const std::array<std::vector<Tap>, 3>& taps, const auto& read) {
    std::map<Bits, Real> totals;
    for (const Tap& z : taps[2]) {
      for (const Tap& y : taps[1]) {
        for (const Tap& x : taps[0]) totals[read(z, y, x)] += z.weight * y.weight * x.weight;
      }
    }
    return std::ranges::max_element(totals,
                                    [type](const auto& a, const auto& b) {
                                      if (a.second != b.second) return a.second < b.second;
                                      return apply(expr::Op::less, boolean, type, b.first,
                                                   a.first) != 0;
                                    })
        ->first;
  }
};

std::vector<Bits> loops(const Gather& gather, const Pass& pass) {
  return stored(pass, {[&](const Index& at) {
                  return gather.type == float64 ? Loops<double>::sample(gather, pass, at)
                                                : Loops<float>::sample(gather, pass, at);
                }});
}

const Reference<Gather> kReference(&loops);

struct Case {
  PixelType type = float32;
  std::array<Interpolation, 3> along{linear, linear, linear};
  Shape shape{1, 9, 12, 70, 1};
  Border mode = Border::constant;
  bool grid_mode = true;
  bool is_pushed = false;
  Layout layout = Layout::dense;
  /// How far the map is from a shift.
  double slant = 0.1;
  double shift = 0.3;
};

// The result's box lies a little off the source, which is given only as far as it is asked for.
Pass gathering(const Case& given) {
  auto gather = std::make_shared<Gather>();
  gather->source = given.shape;
  gather->along = given.along;
  gather->mode = given.mode;
  gather->grid_mode = given.grid_mode;
  const bool blends = !gather->votes() && given.along != std::array{nearest, nearest, nearest};
  gather->type = blends && given.type != float64 ? float32 : given.type;
  gather->outside = expr::sample_bits(gather->type, 1);
  for (int k = 0; k < 3 && given.shape[Gather::axis(k)] > 1; ++k) {
    for (int column = 0; column < 3; ++column) {
      const double tilt = given.slant * std::sin(3 * k + column + 1);
      gather->map[k][column] = (k == column ? 1 : 0) + (k > column ? tilt / 2 : tilt);
    }
    gather->map[k][3] = given.shift - k;
  }
  Box box{{0, 0, 1, 2, 0}, given.shape};
  Shape plain = box.shape;
  plain[kC] = 1;
  std::vector<Buffer> inputs;
  std::vector<expr::Value> values;
  for (int j = 0; j < (given.is_pushed ? 2 : 0); ++j) {
    gather->pushes.push_back({0.001, -0.0005 * j, given.shape[kZ] > 1 ? 0.0007 : 0});
    inputs.push_back(broadcast(noise(float32, plain, pick(kLayouts, j)), box.shape));
    values.push_back(convert(expr::input(j, float32), float64));
  }
  if (values.empty()) values.push_back(expr::constant(float64, 0));

  Pass pass{gather, box, {compile(values), inputs}, {expr::identity(gather->type)}};
  const auto few = [](const Index& at) -> Bits {
    return (at[kX] / 2 * 5 + at[kY] * 3 + at[kZ]) % 4 - 2;
  };
  const Buffer source = gather->votes() ? generated(given.type, given.shape, few, given.layout)
                                        : noise(given.type, given.shape, given.layout);
  const Box part = gather->table_for(box, 0).value();
  pass.tables = {{source.crop(part), part.start}};
  pass.output.type = gather->type;
  pass.output.shape = box.shape;
  return pass;
}

constexpr Shape kPlane{1, 1, 30, 90, 1};

const Samples kSamples([] {
  constexpr Shape kTiny{1, 5, 4, 6, 1};
  return std::vector{
      gathering({.type = uint16, .shape = kTiny}),
      gathering({.along = {cubic, cubic, cubic}, .shape = kTiny, .grid_mode = false}),
      gathering(
          {float64, {lanczos, linear, nearest}, {2, 1, 4, 5, 2}, Border::reflect, true, true}),
      gathering({.type = int16, .along = {label, label, nearest}, .shape = kTiny})};
});

TEST(Gather, BlendsEveryTypeInEveryLayout) {
  const std::vector<std::array<Interpolation, 3>> kinds{
      {linear, linear, linear},   {linear, linear, nearest}, {cubic, cubic, cubic},
      {cubic, cubic, nearest},    {nearest, cubic, linear},  {lanczos, lanczos, nearest},
      {linear, nearest, nearest}, {nearest, linear, linear}};
  std::size_t turn = 0;
  for (const PixelType type : {float32, uint8, uint16, int16, float64}) {
    for (const auto& along : kinds) {
      Case given{type, along, along[2] == nearest ? kPlane : Shape{1, 7, 8, 50, 1}};
      expect_exact(gathering(given));
      given.layout = pick(kLayouts, ++turn);
      given.shape = {1, along[2] == nearest ? 1 : 6, 9, 40, static_cast<int>(1 + turn % 3)};
      given.is_pushed = turn % 4 == 0;
      expect_exact(gathering(given));
    }
  }
}

TEST(Gather, CopiesAndVotesInEverySize) {
  std::size_t turn = 0;
  for (const PixelType type : {uint8, int8, uint16, int32, uint64, int64}) {
    for (const Interpolation kind : {nearest, label}) {
      expect_exact(gathering({.type = type,
                              .along = {kind, kind, kind},
                              .shape = {1, 5, 6, 50, 1},
                              .layout = pick(kLayouts, ++turn),
                              .slant = turn % 4 == 0 ? 0 : 0.1,
                              .shift = 0.5}));
    }
  }
}

TEST(Gather, ContinuesTheSourceInEveryMode) {
  std::size_t turn = 0;
  for (const Border mode : kBorders) {
    for (const Interpolation kind : {nearest, linear, cubic, lanczos}) {
      for (const double shift : {-2.5, 0.25, 47.0}) {
        ++turn;
        expect_exact(gathering({.along = {kind, kind, nearest},
                                .shape = {1, 1, pick(std::array{2, 3, 9, 12, 1}, turn), 40, 1},
                                .mode = mode,
                                .grid_mode = turn % 2 == 0,
                                .slant = turn % 5 == 0 ? 0 : 0.02,
                                .shift = shift}));
      }
    }
  }
}

// A GPU stages the first of these, and the last is too stretched for that.
TEST(Gather, TakesAVolumeOfSeveralTiles) {
  for (const double slant : {0.15, -0.4, -2.5}) {
    expect_exact(
        gathering({.along = {cubic, cubic, cubic}, .shape = {1, 19, 20, 35, 1}, .slant = slant}));
  }
}

TEST(Gather, TakesAPlaneAtAnySlant) {
  for (const double slant : {0.0, -0.05, 0.6, -1.2, -2.1, 3.0}) {
    expect_exact(gathering({.along = {linear, linear, nearest},
                            .shape = {1, 1, 80, 70, 1},
                            .slant = slant,
                            .shift = slant < 0 ? 60 : -20.0 * slant}));
  }
}

}  // namespace
}  // namespace voxmill::test
