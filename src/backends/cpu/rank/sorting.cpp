// Ranks of large windows. A tile is sorted once, and windows slide over it (simd/sliding.cpp). Each
// channel, and each position along an axis that the window does not reach along, is its own sheet.
#include <algorithm>
#include <bit>
#include <numeric>

#include "backends/cpu/rank/methods.hpp"
#include "backends/cpu/rank/tiles.hpp"
#include "backends/cpu/simd/ranks.hpp"

namespace voxmill::cpu {
namespace {

/// Numbers of 16 bits, and coordinates of 8, serve a cover up to these.
constexpr std::int64_t kSmallSheet = 65535;
constexpr std::int64_t kLongestSide = 256;

/// A sheet, and how it lies in a tile.
struct Layout {
  Layout(const Members& members, std::int64_t rank, const Shape& tile);

  /// The sheet's four axes.
  Sheet::Four of(const Index& values) const {
    return {values[axes[1]], values[axes[2]], values[axes[3]], values[axes[4]]};
  }
  /// `outputs` along the axes that the window reaches along, or along the others.
  Shape part(Shape outputs, bool reached) const {
    for (const Axis axis : kAllAxes) {
      if ((shape[axis] > 1) != reached) outputs[axis] = 1;
    }
    return outputs;
  }
  /// Visits the start of each row of a part of the sheet.
  void each_start(Shape extent, auto visit) const {
    extent[axes.back()] = 1;
    each_index(extent, visit);
  }

  /// Those that the window reaches along come last.
  std::array<Axis, kAxisCount> axes = kAllAxes;
  Shape shape{};
  Index strides{};
  Sheet sheet;
  /// For each sample, the low bytes of its coordinates.
  std::vector<std::array<std::uint8_t, 4>> coordinates;
};

Layout::Layout(const Members& members, std::int64_t rank, const Shape& tile)
    : shape(members.cover(tile)) {
  for (const Axis axis : kAllAxes) {
    if (members.shape[axis] == 1) shape[axis] = 1;
  }
  std::stable_partition(axes.begin(), axes.end(), [&](Axis axis) { return shape[axis] == 1; });
  strides = dense_strides(shape);
  sheet = {shape[axes[2]] == 1 ? 2 : 4, of(members.shape), of(strides), sample_count(shape), rank};
  for (int k = 0; k < 4; ++k) {
    const Axis axis = axes[k + 1];
    if (shape[axis] == 1) continue;
    for (const auto& [start, length] : members.runs(axis)) {
      const std::int64_t lost = dot(start, strides);
      sheet.edges[k].push_back({static_cast<std::int32_t>(lost),
                                static_cast<std::int32_t>(lost + length * strides[axis])});
    }
  }
  if (!members.is_box() || std::ranges::max(shape) > kLongestSide) {
    sheet.members.resize(2 * sheet.samples);
    each_index(members.shape, [&](const Index& at) {
      sheet.members[sheet.samples + dot(at, strides)] = members.has(at) ? 1 : 0;
    });
  }
  coordinates.reserve(sheet.samples);
  each_index(shape, [&](const Index& at) {
    std::ranges::copy(of(at), coordinates.emplace_back().begin());
  });
}

template <class Key, class Number>
class Sorter {
 public:
  Sorter(const Layout& layout, const RankTiles& tiles)
      : layout_(layout),
        tiles_(tiles),
        keys_(layout.sheet.samples),
        order_(keys_.size() + kChunk),
        buckets_(order_.size()),
        answers_(keys_.size()),
        coordinates_(order_.size() * layout.sheet.axes) {}

  void filter(const std::byte* corner, const Shape& outputs, std::byte* results) {
    const Axis last = layout_.axes.back();
    layout_.each_start(layout_.shape, [&](const Index& at) {
      copy_strided(corner + dot(at, tiles_.strides), tiles_.strides[last],
                   reinterpret_cast<std::byte*>(&keys_[dot(at, layout_.strides)]), sizeof(Key),
                   layout_.shape[last], sizeof(Key));
    });
    sort();
    layout_.sheet.axes == 2 ? describe<2>() : describe<4>();
    slide(layout_.sheet, {order_.data(), buckets_.data(), coordinates_.data()}, layout_.of(outputs),
          answers_.data());
    const Key* const keys = keys_.data();
    const std::int64_t step = tiles_.result_strides[last] / std::int64_t{sizeof(Key)};
    const std::int64_t length = outputs[last];
    layout_.each_start(outputs, [&](const Index& at) {
      const Number* const answers = &answers_[dot(at, layout_.strides)];
      auto* const row = reinterpret_cast<Key*>(results + dot(at, tiles_.result_strides));
      for (std::int64_t i = 0; i < length; ++i) row[i * step] = keys[answers[i]];
    });
  }

 private:
  /// A radix sort, over the range that the keys span.
  void sort() {
    constexpr int kWidestDigit = 13;
    const Key* const keys = keys_.data();
    const std::size_t count = keys_.size();
    Key low = keys[0];
    Key high = low;
    for (const Key key : keys_) {
      low = std::min(low, key);
      high = std::max(high, key);
    }
    const int bits = std::max<int>(std::bit_width<Key>(high - low), 1);
    const auto passes = divide_up(bits, std::min<int>(std::bit_width(count), kWidestDigit));
    const auto width = divide_up(bits, passes);
    const std::size_t mask = (std::size_t{1} << width) - 1;
    for (std::int64_t shift = 0; shift < bits; shift += width) {
      const auto digit = [=](std::size_t sample) {
        return static_cast<Key>(keys[sample] - low) >> shift & mask;
      };
      starts_.assign(mask + 1, 0);
      std::uint32_t* const starts = starts_.data();
      for (std::size_t i = 0; i < count; ++i) ++starts[digit(i)];
      std::exclusive_scan(starts_.begin(), starts_.end(), starts, std::uint32_t{0});
      order_.swap(buckets_);
      const Number* const from = buckets_.data();
      Number* const to = order_.data();
      if (shift == 0) {
        for (std::size_t i = 0; i < count; ++i) to[starts[digit(i)]++] = i;
      } else {
        for (std::size_t i = 0; i < count; ++i) to[starts[digit(from[i])]++] = from[i];
      }
    }
  }

  /// The rest of the last bucket is sample 0. It lies past every answer, so it does no harm.
  template <int kAxes>
  void describe() {
    const auto* const known = layout_.coordinates.data();
    Number* const buckets = buckets_.data();
    const std::int64_t count = std::ssize(keys_);
    for (std::int64_t bucket = 0; bucket * kBucket < count; ++bucket) {
      const Number* const samples = &order_[bucket * kBucket];
      std::uint8_t* const planes = &coordinates_[bucket * kBucket * kAxes];
      const std::int64_t length = std::min(kBucket, count - bucket * kBucket);
      for (std::int64_t i = 0; i < length; ++i) {
        const Number sample = samples[i];
        buckets[sample] = bucket;
#pragma GCC unroll 4
        for (int k = 0; k < kAxes; ++k) planes[k * kBucket + i] = known[sample][4 - kAxes + k];
      }
    }
  }

  const Layout& layout_;
  const RankTiles& tiles_;
  std::vector<Key> keys_;
  std::vector<Number> order_;
  std::vector<Number> buckets_;
  std::vector<Number> answers_;
  std::vector<std::uint8_t> coordinates_;
  std::vector<std::uint32_t> starts_;
};

template <class Key, class Number>
void filter_tiles(const Layout& layout, const RankTiles& tiles) {
  const std::int64_t bytes = layout.sheet.samples * (sizeof(Key) + 3 * sizeof(Number) + 4);
  tiles.share(bytes + tiles.result_bytes, [&](Tasks& tasks) {
    RankTiles::Worker worker(tiles);
    Sorter<Key, Number> sorter(layout, tiles);
    const Scratch results(tiles.result_bytes);
    while (const auto task = tasks.next()) {
      const Box tile = tiles[*task];
      const std::byte* corner = worker.load(tile);
      each_index(layout.part(tile.shape, false), [&](const Index& at) {
        sorter.filter(corner + dot(at, tiles.strides), layout.part(tile.shape, true),
                      results.data() + dot(at, tiles.result_strides));
      });
      worker.store(tile, results.data());
    }
  });
}

Shape largest_tile(const Members& members, const Shape& output) {
  Shape tile = sorted_tile(members, output, kSmallSheet);
  for (const Axis axis : kAllAxes) {
    const std::int64_t room = kLongestSide + 1 - members.shape[axis];
    if (room >= kGroup) tile[axis] = std::min(tile[axis], room);
  }
  // `Tiling` rounds a longer row up to whole groups.
  if (tile[kX] > kGroup && tile[kX] < output[kX]) tile[kX] -= tile[kX] % kGroup;
  if (members.shape[kX] == 1) tile[kX] = kGroup;
  return tile;
}

}  // namespace

void rank_by_sorting(const pattern::Rank& rank, const Pass& pass, const Members& members) {
  const RankTiles tiles(rank, pass, members,
                        {.largest = largest_tile(members, pass.output.shape), .cost = 100});
  const Layout layout(members, rank.rank, tiles.tile());
  const auto filter = [&]<class Key>(Key /*zero*/) {
    layout.sheet.samples <= kSmallSheet ? filter_tiles<Key, std::uint16_t>(layout, tiles)
                                        : filter_tiles<Key, std::uint32_t>(layout, tiles);
  };
  with_sample(rank.type, [&]<class T>(T zero) {
    if constexpr (std::is_unsigned_v<T> && !std::is_same_v<T, bool>) filter(zero);
  });
}

}  // namespace voxmill::cpu
