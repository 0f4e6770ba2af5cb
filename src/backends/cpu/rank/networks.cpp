// Ranks of small windows, by minima and maxima of vectors that lie along x.
#include <algorithm>
#include <bit>

#include "backends/cpu/rank/methods.hpp"
#include "backends/cpu/rank/tiles.hpp"
#include "backends/cpu/simd/ranks.hpp"
#include "backends/shared/network.hpp"
#include "backends/shared/recent.hpp"

namespace voxmill::cpu {
namespace {

using Kind = Network::Step::Kind;

// Gives each value a slot, which is free again after its last read. Slot 0 takes the halves of
// exchanges that nothing reads.
Exchanges schedule(const Network& network, const RankTiles& tiles) {
  const std::vector<Network::Step>& steps = network.steps;
  const std::vector<std::int32_t> last_reads = network.last_reads();
  Exchanges exchanges{.slots = 1};
  std::vector<std::uint32_t> operands(steps.size());
  std::vector<bool> is_result(steps.size());
  for (const Network::Step& step : steps) {
    if (step.kind == Kind::result) is_result[step.a] = true;
  }
  std::vector<std::uint32_t> free;
  const auto take = [&](std::int32_t value) {
    if (free.empty()) free.push_back(exchanges.slots++ * kSlotBytes);
    operands[value] = 2 * free.back() + 1;
    free.pop_back();
    return operands[value] / 2;
  };
  for (std::int32_t k = 0; k < std::ssize(steps); ++k) {
    const auto [kind, a, b] = steps[k];
    if (kind == Kind::key) {
      operands[k] = 2 * dot(network.keys[a], tiles.strides);
    } else if (kind == Kind::result) {
      exchanges.results.emplace_back(operands[a], dot(network.results[b], tiles.result_strides));
    } else {
      // A result comes last, so another step follows.
      const bool is_pair = kind == Kind::lower && steps[k + 1] == Network::Step{Kind::higher, a, b};
      const std::int32_t last = is_pair ? k + 1 : k;
      for (const std::int32_t read : {b, a}) {
        if (last_reads[read] == last && steps[read].kind != Kind::key && !is_result[read])
          free.push_back(operands[read] / 2);
      }
      Exchange& exchange = exchanges.steps.emplace_back(Exchange{operands[a], operands[b]});
      if (kind == Kind::lower) exchange.lower = take(k);
      if (kind == Kind::higher || is_pair) exchange.higher = take(last);
      k = last;
    }
  }
  return exchanges;
}

// Larger groups save little more, and their values overflow the first cache.
Shape group_for(const Members& members, const Shape& output) {
  const auto shared_axes = std::count_if(members.shape.begin(), members.shape.begin() + kX,
                                         [](std::int64_t length) { return length > 1; });
  const std::int64_t most = shared_axes == 1 ? 16 : shared_axes == 2 ? 4 : 2;
  Shape group = kOneSample;
  for (const Axis axis : {kT, kZ, kY}) {
    if (members.shape[axis] == 1) continue;
    group[axis] =
        std::bit_floor<std::uint64_t>(std::min({2 * members.shape[axis], output[axis], most}));
  }
  return group;
}

}  // namespace

void rank_by_network(const pattern::Rank& rank, const Pass& pass, const Members& members) {
  RankTiles::Wish wish = RankTiles::for_network(rank, pass, members);
  const Shape group = wish.group = group_for(members, pass.output.shape);
  const RankTiles tiles(rank, pass, members, wish);
  if (dot(members.cover(group), tiles.strides) - dot(kOneSample, tiles.strides) > kFurthestOperand)
    return rank_by_sorting(rank, pass, members);
  const auto network =
      recent([&] { return Network(members, rank.rank, group); }, members, rank.rank, group);
  const Exchanges exchanges = schedule(*network, tiles);
  const ExchangeKernel kernel = find_exchanges(rank.type);
  tiles.share(tiles.result_bytes, [&](Tasks& tasks) {
    RankTiles::Worker worker(tiles);
    const Scratch slots(exchanges.slots * kSlotBytes);
    const Scratch results(tiles.result_bytes);
    while (const auto task = tasks.next()) {
      const Box tile = tiles[*task];
      const std::byte* corner = worker.load(tile);
      const Grid rows({{}, {tile.shape[kT], tile.shape[kZ], tile.shape[kY], 1, 1}}, group);
      for (std::int64_t k = 0; k < rows.count(); ++k) {
        const Index first = rows[k].start;
        kernel(exchanges, corner + dot(first, tiles.strides), slots.data(),
               results.data() + dot(first, tiles.result_strides),
               tile.shape[kX] * tiles.strides[kX]);
      }
      worker.store(tile, results.data());
    }
  });
}

}  // namespace voxmill::cpu
