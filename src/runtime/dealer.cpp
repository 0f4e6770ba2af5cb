#include "runtime/dealer.hpp"

#include <algorithm>
#include <utility>

namespace voxmill::runtime {
namespace {

double size(const Box& tile) { return static_cast<double>(sample_count(tile.shape)); }

}  // namespace

Dealer::Dealer(const Grid& tiles, std::int64_t first, const std::vector<Member>& members)
    : tiles_(tiles), next_(first), queued_(size(tiles.box())) {
  for (std::int64_t k = 0; k < first; ++k) queued_ -= size(tiles[k]);
  for (const Member& member : members) records_.push_back({member});
}

Dealer::Verdict Dealer::judge(Record& record, double samples) {
  double best = 0;
  double others = 0;
  double left = queued_;
  bool is_last = true;
  for (const Record& other : records_) {
    if (&other == &record || other.lanes == 0) continue;
    is_last = false;
    best = std::max(best, other.rate());
    others += other.rate();
    left += other.in_flight / 2;
  }
  const Record& leader = records_[0];
  const double rate = record.rate();
  if (is_last || (&record == &leader && (rate == 0 || best == 0))) return Verdict::draw;
  if (rate == 0) return record.in_flight >= samples ? Verdict::draw : Verdict::wait;
  if (best == 0)
    return record.samples * record.lanes >= samples && !record.contends ? Verdict::draw
                                                                        : Verdict::wait;

  if (record.contends && leader.lanes > 0) {
    // Finding out whether it helps may cost the leader the time of a few tiles.
    const double trial_seconds = samples * (2 / rate + leader.lanes / best);
    if (rate < best / 4 || trial_seconds > 0.05 * size(tiles_.box()) / best) return Verdict::stop;
    if (leader.finished < record.pause_until) return Verdict::wait;
    if (!record.alone) record.alone = leader.rate();
    if (leader.rate() + rate < *record.alone) return Verdict::stop;
  }
  const double own_seconds = samples * record.lanes / rate;
  return rate >= 0.8 * best || 1.25 * own_seconds <= left / others ? Verdict::draw : Verdict::stop;
}

Dealer::Deal Dealer::deal(std::size_t member) {
  Record& record = records_[member];
  std::optional<Box> tile = std::exchange(record.reserved, std::nullopt);
  if (!tile) {
    if (record.lanes == 0) return {};
    // A tile that is being worked on may yet come back in parts.
    const bool is_busy = dealt_ > 0 || std::ranges::any_of(records_, [](const Record& other) {
                           return other.reserved.has_value();
                         });
    if (returned_.empty() && next_ == tiles_.count()) return {std::nullopt, is_busy};
    tile = returned_.empty() ? tiles_[next_] : returned_.front();
    const Verdict verdict = judge(record, size(*tile));
    if (verdict == Verdict::stop) {
      record.lanes = 0;
      return {};
    }
    if (verdict == Verdict::wait && (is_busy || (member > 0 && records_[0].lanes > 0)))
      return {std::nullopt, true};
    returned_.empty() ? void(++next_) : returned_.pop_front();
    queued_ -= size(*tile);
  }
  ++dealt_;
  record.in_flight += size(*tile);
  return {tile};
}

void Dealer::report(std::size_t member, const Box& tile, double seconds) {
  Record& record = records_[member];
  --dealt_;
  record.in_flight -= size(tile);
  // The first tiles include compiling, so they are soon forgotten.
  const double memory = record.finished <= record.lanes ? 0 : 0.7;
  record.samples = memory * record.samples + size(tile);
  record.seconds = memory * record.seconds + seconds;
  if (++record.finished == 1) record.pause_until = records_[0].finished + 2 * records_[0].lanes + 1;
}

void Dealer::give_back(std::size_t member, const Box& tile, const Grid& parts) {
  --dealt_;
  records_[member].in_flight -= size(tile);
  for (std::int64_t k = parts.count(); k-- > 0;) add(parts[k]);
}

void Dealer::add(const Box& tile) {
  returned_.push_front(tile);
  queued_ += size(tile);
}

bool Dealer::resign(std::size_t member) {
  int lanes = 0;
  for (const Record& record : records_) lanes += record.lanes;
  if (records_[member].lanes == 0) return true;
  if (lanes > 1) --records_[member].lanes;
  return lanes > 1;
}

}  // namespace voxmill::runtime
