// The one queue that all devices draw tiles from.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "core/grid.hpp"

namespace voxmill::runtime {

/// Decides who does the next tile, from how fast each device has been. A device stops drawing when
/// the others would finish before its tile did, or when it takes more from them than it gives. It
/// has no clock and does no waiting.
class Dealer {
 public:
  struct Member {
    int lanes = 1;
    /// Whether it needs hardware that the first member could use.
    bool contends = false;
    /// Its first tile.
    std::optional<Box> reserved;
  };

  struct Deal {
    std::optional<Box> tile;
    /// Without a tile: whether to ask again after another lane's next report.
    bool may_follow = false;
  };

  /// Tiles from `first` on are in the queue. The first member is expected to be the fastest.
  Dealer(const Grid& tiles, std::int64_t first, const std::vector<Member>& members);

  Deal deal(std::size_t member);
  /// A lane has taken `seconds` over a tile.
  void report(std::size_t member, const Box& tile, double seconds);
  /// Puts the parts of a tile that was dealt at the head of the queue, in its place.
  void give_back(std::size_t member, const Box& tile, const Grid& parts);
  /// Puts a tile that was not dealt at the head of the queue.
  void add(const Box& tile);
  /// A lane leaves for good. False if it is the last, which may not.
  bool resign(std::size_t member);

 private:
  struct Record : Member {
    /// Of recent tiles, with older ones counting less.
    double samples = 0, seconds = 0;
    double in_flight = 0;
    std::int64_t finished = 0;
    /// For one that contends: when the leader's speed alone will be known, and that speed.
    std::int64_t pause_until = 0;
    std::optional<double> alone;

    double rate() const { return lanes > 0 && seconds > 0 ? lanes * samples / seconds : 0; }
  };
  enum class Verdict : std::uint8_t { draw, wait, stop };

  Verdict judge(Record& record, double samples);

  Grid tiles_;
  std::int64_t next_;
  std::deque<Box> returned_;
  double queued_ = 0;
  std::int64_t dealt_ = 0;
  std::vector<Record> records_;
};

}  // namespace voxmill::runtime
