// The queue of tiles, against devices whose speeds are made up, on a clock that is too.
#include "runtime/dealer.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>

namespace voxmill::runtime {
namespace {

struct Player {
  /// Tiles a second, over all its lanes.
  double speed = 1;
  int lanes = 1;
  /// The share of the first device's speed that is lost while this one works.
  double harm = 0;
};

struct Outcome {
  double seconds = 0;
  std::vector<double> tiles;
};

// A slow device starts on a 64th of a tile.
Outcome play(std::int64_t count, const std::vector<Player>& players) {
  const Grid tiles({{}, {1, count, 64, 1, 1}}, {1, 1, 64, 1, 1});
  std::vector<Dealer::Member> members;
  std::vector<Box> rest;
  std::vector<std::size_t> idle;
  for (const Player& player : players) {
    Box first = tiles[std::ssize(members)];
    if (player.speed < players[0].speed / 2) {
      first.shape[kY] = 1;
      rest.push_back({{0, first.start[kZ], 1, 0, 0}, {1, 1, 63, 1, 1}});
    }
    idle.insert(idle.end(), player.lanes, members.size());
    members.push_back({player.lanes, player.harm > 0, first});
  }
  Dealer dealer(tiles, std::ssize(members), members);
  for (const Box& tile : rest) dealer.add(tile);

  struct Running {
    std::size_t member;
    Box tile;
    double seconds;
  };
  std::multimap<double, Running> running;
  Outcome outcome{.tiles = std::vector<double>(players.size())};
  for (;;) {
    for (const std::size_t member : std::exchange(idle, {})) {
      const Dealer::Deal deal = dealer.deal(member);
      if (!deal.tile && deal.may_follow) idle.push_back(member);
      if (!deal.tile) continue;
      double speed = players[member].speed / players[member].lanes;
      for (const auto& [end, other] : running)
        speed *= member == 0 ? 1 - players[other.member].harm : 1;
      const double size = static_cast<double>(deal.tile->shape[kY]) / 64;
      outcome.tiles[member] += size;
      running.insert({outcome.seconds + size / speed, {member, *deal.tile, size / speed}});
    }
    if (running.empty()) break;
    const auto next = running.extract(running.begin());
    outcome.seconds = next.key();
    dealer.report(next.mapped().member, next.mapped().tile, next.mapped().seconds);
    idle.push_back(next.mapped().member);
  }
  double done = 0;
  for (const double share : outcome.tiles) done += share;
  EXPECT_EQ(done, count);
  return outcome;
}

TEST(Dealer, EqualDevicesHalveTheTime) {
  for (const int lanes : {1, 2, 3})
    EXPECT_LE(play(36, {{1, lanes}, {1, lanes}}).seconds, 18 * 1.05);
}

TEST(Dealer, TheFasterDoesMore) {
  const Outcome outcome = play(100, {{3}, {1}});
  EXPECT_NEAR(outcome.tiles[0], 75, 3);
  EXPECT_LE(outcome.seconds, 26);
}

TEST(Dealer, ASlowDeviceNeverHoldsUpTheEnd) {
  for (const int lanes : {1, 3}) {
    for (const std::int64_t count : {18, 33, 300}) {
      for (const double speed : {0.9, 0.4, 0.1, 0.03, 0.002}) {
        EXPECT_LE(play(count, {{1, lanes}, {speed}}).seconds, count * 1.05)
            << count << " " << speed;
      }
    }
  }
}

TEST(Dealer, ADeviceThatTakesMoreThanItGivesIsDropped) {
  for (const double speed : {0.4, 0.1})
    EXPECT_LE(play(60, {{1, 3}, {speed, 1, 0.6}}).seconds, 60 * 1.05);
  EXPECT_LE(play(200, {{1, 3}, {0.45, 1, 0.05}}).seconds, 200 * 0.8);
}

TEST(Dealer, TheLastLaneMayNotResign) {
  Dealer dealer(Grid({{}, kOneSample}, kOneSample), 0, {{2}, {1}});
  EXPECT_TRUE(dealer.resign(0));
  EXPECT_TRUE(dealer.resign(0));
  EXPECT_FALSE(dealer.resign(1));
  EXPECT_TRUE(dealer.deal(1).tile);
}

}  // namespace
}  // namespace voxmill::runtime
