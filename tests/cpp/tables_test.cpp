// Look-ups, blends, moments and partitions.
#include <algorithm>
#include <bit>
#include <cmath>

#include "passes.hpp"
#include "samples.hpp"
#include "voxmill/graph/operators/lookup.hpp"
#include "voxmill/graph/operators/moments.hpp"
#include "voxmill/graph/operators/partition.hpp"

namespace voxmill::test {
namespace {

using expr::input;
using pattern::Blend;
using pattern::Lookup;
using pattern::Moments;
using pattern::Partition;

/// The entry at `x` of the row that `at` follows.
Bits entry_for(const Buffer& table, Index at, std::int64_t x) {
  for (const Axis axis : kAllAxes) at[axis] %= table.shape[axis];
  at[kX] = x;
  return bits_at(table, at);
}

std::vector<Bits> look_up(const Lookup& lookup, const Pass& pass) {
  const Buffer& table = pass.tables[0].buffer;
  std::vector<Bits> results;
  each_position({{}, pass.output.shape}, [&](const Index& at) {
    const Bits key = evaluate(pass.load, at, pass.domain.start)[0];
    if (lookup.kind == Lookup::Kind::entry) {
      const auto x = static_cast<std::int64_t>(key);
      return results.push_back(x < table.shape[kX] ? entry_for(table, at, x) : 0);
    }
    if (lookup.kind == Lookup::Kind::hashed) {
      Bits value = 0;
      for (std::int64_t x = 0; x < table.shape[kX]; x += 2) {
        if (entry_for(table, at, x) == key) value = entry_for(table, at, x + 1);
      }
      return results.push_back(value & ~Bits{} >> (64 - 8 * size_of(pass.output.type)));
    }
    std::uint32_t count = 0;
    std::uint32_t match = ~0U;
    for (std::uint32_t x = 0; x < table.shape[kX]; ++x) {
      const Bits entry = entry_for(table, at, x);
      if (static_cast<std::int64_t>(entry) <= static_cast<std::int64_t>(key)) ++count;
      if (entry == key) match = x;
    }
    results.push_back(lookup.kind == Lookup::Kind::count ? count : match);
  });
  return results;
}

std::vector<Bits> blend(const Blend& blend, const Pass& pass) {
  return stored(pass, {[&](const Index& at) -> Bits {
                  const auto key = static_cast<std::int32_t>(evaluate(pass.load, at)[0]);
                  const auto x = std::clamp<std::int64_t>(key, 0, blend.table[kX] - 1);
                  const std::function<float(int, Index)> mixed = [&](int axis, Index cell) {
                    if (axis < 0) {
                      Index row = at;
                      row[kY] = place_in({{}, blend.cells}, cell);
                      const Bits bits = entry_for(pass.tables[0].buffer, row, x);
                      return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
                    }
                    const auto [lower, upper, weight] =
                        blend.between(static_cast<Axis>(axis), pass.domain.start[axis] + at[axis]);
                    cell[axis] = lower;
                    const float a = mixed(axis - 1, cell);
                    cell[axis] = upper;
                    return a + weight * (mixed(axis - 1, cell) - a);
                  };
                  return std::bit_cast<std::uint32_t>(mixed(kX, {}));
                }});
}

std::vector<Bits> moments(const Moments& /*moments*/, const Pass& pass) {
  std::vector<Bits> results;
  each_position({{}, pass.output.shape}, [&](Index at) {
    const std::int64_t row = pass.domain.start[kY] + pass.offset[kY] + at[kY];
    const std::int64_t top = row / 3 * Moments::kRun - pass.domain.start[kY];
    double n = 0;
    double first = 0;
    double s = 0;
    double q = 0;
    for (at[kY] = top; at[kY] < std::min(top + Moments::kRun, pass.domain.shape[kY]); ++at[kY]) {
      const auto value =
          std::bit_cast<float>(static_cast<std::uint32_t>(evaluate(pass.load, at)[0]));
      if (std::isnan(value)) continue;
      if (n++ == 0) first = value;
      s += value - first;
      q += (value - first) * (value - first);
    }
    const std::array all{n, first + s / n, q - s * (s / n)};
    results.push_back(std::bit_cast<Bits>(n > 0 ? all[row % 3] : 0.0));
  });
  return results;
}

/// Tries every start of every run.
std::vector<Bits> partition(const Partition& partition, const Pass& pass) {
  std::vector<Bits> results;
  each_position({{}, pass.output.shape}, [&](Index at) {
    const std::int64_t wanted = pass.offset[kX] + at[kX];
    std::vector<std::vector<Bits>> sums;
    std::vector<Bits> sum{0, 0};
    for (at[kX] = 0; at[kX] < partition.length; ++at[kX]) {
      const Bits weight = evaluate(pass.load, at)[0];
      sums.push_back(sum = {sum[0] + weight, sum[1] + weight * at[kX]});
    }
    const auto score = [](const std::vector<Bits>& before, const std::vector<Bits>& end) {
      const auto moment = static_cast<double>(end[1] - before[1]);
      return end[0] > before[0] ? moment * moment / static_cast<double>(end[0] - before[0]) : 0;
    };
    std::vector<std::pair<double, std::vector<Bits>>> best;
    best.reserve(sums.size());
    for (const auto& end : sums) best.emplace_back(score({0, 0}, end), std::vector<Bits>{});
    for (int run = 1; run < partition.parts; ++run) {
      auto next = best;
      for (std::size_t end = 0; end < sums.size(); ++end) {
        next[end].first = -1;
        for (std::size_t cut = 0; cut <= end; ++cut) {
          const double total = best[cut].first + score(sums[cut], sums[end]);
          if (sums[cut][0] == 0 || total <= next[end].first) continue;
          next[end] = {total, best[cut].second};
          next[end].second.push_back(cut);
        }
      }
      best = next;
    }
    results.push_back(best.back().second.at(wanted));
  });
  return results;
}

const Reference<Lookup> kLookups(&look_up);
const Reference<Blend> kBlends(&blend);
const Reference<Moments> kMoments(&moments);
const Reference<Partition> kPartitions(&partition);

Pass looking_up(PixelType type, const Shape& shape, const Shape& table, Layout layout) {
  const expr::Value position = convert(input(0, PixelType::int8), PixelType::int32);
  Pass pass = make_pass(std::make_shared<Lookup>(Lookup::Kind::entry, table), compile(position),
                        {noise(PixelType::int8, shape, layout)});
  pass.tables = {{noise(type, table, layout)}};
  pass.output.type = type;
  return pass;
}

Pass searching(Lookup::Kind kind, const Shape& shape, const Shape& table, Layout layout) {
  const auto ascending = [](const Index& at) -> Bits {
    return at[kX] / 2 * 3 + at[kC] + at[kT] - 40;
  };
  const expr::Value key = convert(input(0, PixelType::int8), PixelType::int64) + expr::index(kY);
  Pass pass = make_pass(std::make_shared<Lookup>(kind, table), compile(key),
                        {noise(PixelType::int8, shape, layout)});
  pass.tables = {{generated(PixelType::int64, table, ascending, layout)}};
  pass.output.type = PixelType::int32;
  return pass;
}

/// A full table, so that probes go around its end, and some find nothing.
Pass probing(PixelType key, PixelType type, const Shape& shape, const Shape& table, Layout layout) {
  const auto pairs = [](const Index& at) -> Bits {
    return at[kX] % 2 == 0 ? 1 + at[kX] + at[kC] : 0x0123456789ABCDEF * (at[kX] + at[kT]);
  };
  const expr::Value sample = convert(input(0, PixelType::uint8) >> 3, key);
  Pass pass = make_pass(std::make_shared<Lookup>(Lookup::Kind::hashed, table), compile(sample),
                        {noise(PixelType::uint8, shape, layout)});
  pass.tables = {{generated(PixelType::int64, table, pairs, layout)}};
  pass.output.type = type;
  return pass;
}

/// A part of an image that is a step longer at each end.
Pass blending(const Shape& shape, const Shape& cells, const Shape& groups, std::int64_t length,
              Layout layout) {
  Shape image = shape;
  Shape table = groups;
  for (const Axis axis : {kT, kZ, kY, kX}) image[axis] += 2;
  table[kY] = sample_count(cells);
  table[kX] = length;
  const expr::Value position = convert(input(0, PixelType::uint8), PixelType::int32) - 1;
  Pass pass = make_pass(std::make_shared<Blend>(image, cells, table), compile(position),
                        {noise(PixelType::uint8, shape, layout)});
  pass.domain.start = {1, 1, 1, 1, 0};
  pass.tables = {{noise(PixelType::float32, table, layout)}};
  pass.store.program = expr::identity(PixelType::float32);
  pass.output.type = PixelType::float32;
  return pass;
}

/// From an image's second run on, without the first `skipped` rows of the result.
Pass summarising(const Shape& shape, std::int64_t skipped, Layout layout) {
  const expr::Value x = input(0, PixelType::float32);
  const auto pattern = std::make_shared<Moments>(Moments::kRun + shape[kY]);
  Pass pass = make_pass(pattern, compile(select(x < -500, std::nan(""), x)),
                        {noise(PixelType::float32, shape, layout)});
  pass.domain.start[kY] = Moments::kRun;
  pass.offset[kY] = 3 + skipped - Moments::kRun;
  pass.output.type = PixelType::float64;
  pass.output.shape[kY] = 3 * (pattern->runs() - 1) - skipped * 3 / 2;
  return pass;
}

Pass partitioning(const Shape& shape, int parts) {
  const auto weight = [](const Index& at) -> Bits {
    const std::int64_t x = at[kX];
    return x < at[kC] || x % 7 > 4 || x > 290 ? 0 : 1 + (x * x * 7919 + at[kT] * 31) % 1009;
  };
  Pass pass =
      make_pass(std::make_shared<Partition>(shape[kX], parts), expr::identity(PixelType::int64),
                {generated(PixelType::int64, shape, weight)});
  pass.output.shape[kX] = parts - 1;
  return pass;
}

std::vector<Pass> samples() {
  return {looking_up(PixelType::float32, {2, 1, 3, 8, 1}, {2, 1, 1, 100, 1}, Layout::dense),
          searching(Lookup::Kind::match, {1, 1, 3, 5, 2}, {1, 1, 1, 37, 2}, Layout::dense),
          probing(PixelType::uint32, PixelType::int32, {1, 1, 3, 8, 1}, {1, 1, 1, 16, 1},
                  Layout::dense),
          blending({1, 3, 10, 5, 2}, {1, 2, 3, 2, 1}, {1, 1, 1, 1, 2}, 200, Layout::dense),
          summarising({1, 2, 130, 3, 1}, 1, Layout::dense),
          partitioning({1, 1, 1, 12, 2}, 3),
          partitioning({1, 1, 1, 12, 1}, 2)};
}

const Samples kSamples(&samples);

TEST(Lookup, ReadsAndSearchesEachGroupsRow) {
  std::size_t turn = 0;
  for (const Shape& shape : {Shape{2, 3, 4, 70, 3}, Shape{2, 1, 2, 2500, 1}, kOneSample}) {
    for (const std::int64_t length : {1, 64, 101}) {
      for (Shape table : {shape, Shape{1, shape[kZ], 1, 1, 1}}) {
        table[kX] = length;
        const Layout layout = pick(kLayouts, turn++);
        const auto kind = turn % 4 < 2 ? Lookup::Kind::count : Lookup::Kind::match;
        expect_exact(searching(kind, shape, table, layout));
        expect_exact(looking_up(pick(kKeyTypes, turn), shape, table, layout));
      }
    }
  }
}

TEST(Lookup, FindsHashedKeys) {
  std::size_t turn = 0;
  for (const PixelType type : kKeyTypes) {
    const std::int64_t channels = 1 + turn / 2;
    expect_exact(probing(turn % 2 == 0 ? PixelType::uint32 : PixelType::uint64, type,
                         {2, 1, 3, 70, channels}, {2, 1, 1, 4 << turn, channels},
                         pick(kLayouts, turn)));
    ++turn;
  }
}

TEST(Blend, MixesTheCellsAroundEachVoxel) {
  std::size_t turn = 0;
  for (const std::int64_t length : {200, 1, 257, 3000}) {
    const Layout layout = pick(kLayouts, turn++);
    expect_exact(blending({3, 4, 9, 40, 3}, {2, 3, 2, 3, 1}, {1, 1, 1, 1, 3}, length, layout));
    expect_exact(blending({2, 2, 5, 2300, 1}, {1, 1, 3, 9, 1}, {2, 2, 1, 1, 1}, length, layout));
    expect_exact(blending({1, 1, 1, 1, 2}, kOneSample, kOneSample, length, layout));
  }
}

TEST(Moments, SummariseRunsWithoutNan) {
  std::size_t turn = 0;
  for (const Shape& shape :
       {Shape{2, 2, 129, 5, 3}, Shape{1, 1, 3, 2100, 1}, Shape{1, 1, 256, 1, 1}}) {
    for (const std::int64_t skipped : {0, 1})
      expect_exact(summarising(shape, skipped, pick(kLayouts, turn++)));
  }
}

TEST(Partition, FindsTheBestRuns) {
  for (const int parts : {4, 2, 3, 6}) {
    for (const std::int64_t length : {300, 64, 3}) {
      Pass pass = partitioning({2, 1, 1, length, 2}, parts);
      if (parts == 6) pass.offset[kX] = pass.output.shape[kX] = 2;
      expect_exact(pass);
    }
  }
}

}  // namespace
}  // namespace voxmill::test
