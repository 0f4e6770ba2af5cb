// Per-label reductions: every device's rows against plain loops.
#include <cstring>
#include <utility>

#include "passes.hpp"
#include "runtime/listing.hpp"
#include "samples.hpp"

namespace voxmill::test {
namespace {

using enum PixelType;
using namespace label_rows;
using pattern::PerLabel;

/// Where the samples' rows go.
std::vector<Buffer> listed;

/// Runs along y, of `count` labels and some background.
Buffer labels_of(PixelType type, const Shape& shape, u64 count, test::Layout layout) {
  return generated(
      type, shape,
      [&](const Index& at) {
        const u64 place =
            mixed(place_in({{}, shape}, {at[kT], at[kZ], at[kY] / 11, at[kX] / (1 + at[kT]), 0}));
        return place % 3 == 0 ? 0 : mixed(place / 3 % count + 1);
      },
      layout);
}

Pass pass_for(PixelType label, PixelType value, const Shape& shape, u64 labels,
              test::Layout layout = test::Layout::dense) {
  PerLabel totals;
  // The domain lies in the far corner of a large image.
  const Index start{1, 200'000, 100'000, 250'000, 1};
  for (const Axis axis : kAllAxes) totals.shape[axis] = start[axis] + shape[axis];
  totals.table_shape = totals.shape;
  totals.frames = {kT};
  totals.label_type = label;
  totals.value_type = value;
  totals.positions = totals.products = totals.bounds = kSpatialAxes;
  totals.exits = {{0, 0, 0, 1, 0}, {0, 0, 1, -1, 0}, {0, 1, -1, 1, 0}};
  totals.sum = totals.squares = totals.extremes = true;
  const Index margin{0, 0, 1, 1, 0};
  Box table{start, shape};
  for (const Axis axis : kAllAxes) {
    table.start[axis] -= margin[axis];
    table.shape[axis] += margin[axis];
  }
  const Buffer all = labels_of(label, table.shape, labels, layout);
  Pass pass = make_pass(std::make_shared<Listing>(totals, listed),
                        compile(std::array{expr::input(0, label), expr::input(1, value)}),
                        {all.crop({margin, shape}), noise(value, shape, layout)});
  pass.domain.start = start;
  pass.tables = {{all, table.start}};
  pass.output.type = uint8;
  pass.output.shape = kOneSample;
  return pass;
}

/// A row for each sample.
Buffer rows_in_loops(const Listing& totals, const Pass& pass) {
  const Fields fields(totals);
  const Buffer rows = fields.allocate(sample_count(pass.domain.shape));
  std::memset(rows.address(), 0, rows.bytes());
  const int width = width_of(totals.value_type);
  const int kind = kind_of(totals.value_type);
  u64* next = rows.data<u64>();
  each_position({{}, pass.domain.shape}, [&](Index at) {
    const std::vector<Bits> loaded = evaluate(pass.load, at);
    if (loaded[0] == 0) return;
    u64* const row = std::exchange(next, next + fields.words());
    const auto put = [&](int field, __uint128_t value) {
      std::memcpy(row + fields.at[field], &value, 8 * std::min(fields.words_of(field), 2));
    };
    for (const Axis axis : kAllAxes) at[axis] += pass.domain.start[axis];
    put(kLabelField, order_key(loaded[0], width_of(totals.label_type), kind_of(totals.label_type)));
    put(kTagField, tag_of(at[kT], at[kC], bin_of(loaded[1], width, kind)));
    put(kCountField, 1);
    for (int a = kZ; a <= kX; ++a) {
      put(kPositionFields + a, at[a]);
      put(kBoundFields + a, __uint128_t{~static_cast<u64>(at[a])} << 64 | at[a]);
      for (int b = a; b <= kX; ++b) put(product_field(a, b), at[a] * at[b]);
    }
    for (u64* exits = row + fields.at[kExitsField]; const expr::Offset& step : totals.exits) {
      const auto& [labels, start] = pass.tables[0];
      Index near{};
      for (const Axis axis : kAllAxes) near[axis] = at[axis] + step[axis] - start[axis];
      *exits++ = !inside(near, labels.shape, Border::constant) || bits_at(labels, near) != loaded[0]
                     ? 1
                     : 0;
    }
    const Term term = term_of(loaded[1], width, kind);
    add_term(row + fields.at[kSumField], fields.words_of(kSumField), term, kind);
    add_square(row + fields.at[kSquaresField], fields.words_of(kSquaresField), term, width, kind);
    add_extreme(row + fields.at[kExtremesField], loaded[1], width, kind);
  });
  return rows.crop({{}, {1, 1, (next - rows.data<u64>()) / fields.words(), fields.words(), 1}});
}

std::vector<u64> merged(const Listing& totals, std::span<const Buffer> parts) {
  const Buffer rows = runtime::merge_rows(Fields(totals), parts);
  return {rows.data<u64>(), rows.data<u64>() + sample_count(rows.shape)};
}

// The output keeps what it was filled with.
const Reference<Listing> kReference([](const Listing& /*totals*/, const Pass& /*pass*/) {
  listed.clear();
  return std::vector<Bits>{0x5a};
});

// The second overflows a block's cache and the first table.
const Samples kSamples([] {
  return std::vector{pass_for(int32, float32, {2, 2, 21, 5, 2}, 3),
                     pass_for(int32, float32, {1, 1, 12, 300, 1}, 1000)};
});

TEST(PerLabel, GivesTheRowsOfPlainLoops) {
  constexpr std::array kLabelTypes{int32, uint8, int64, uint16};
  for (int turn = 0; turn <= static_cast<int>(float64); ++turn) {
    const Pass pass =
        pass_for(pick(kLabelTypes, turn), PixelType(static_cast<int>(float64) - turn),
                 {2, 2, 70, 131, 1 + turn % 2}, turn % 3 == 0 ? 2 : 90, pick(kLayouts, turn));
    const auto& totals = dynamic_cast<const Listing&>(*pattern::operator_of(pass.pattern));
    const std::vector<u64> expected = merged(totals, std::array{rows_in_loops(totals, pass)});
    expect_exact(pass, [&](const std::function<void(Device&)>& run) {
      each_device([&](Device& device) {
        run(device);
        EXPECT_EQ(merged(totals, std::exchange(listed, {})), expected) << turn;
      });
    });
  }
}

}  // namespace
}  // namespace voxmill::test
