// The threads of a tiled sweep.
#include <fmt/format.h>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "core/job.hpp"
#include "runtime/dealer.hpp"
#include "runtime/sweep.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::runtime {
namespace {

using Clock = std::chrono::steady_clock;

// A device that may be slow starts on a tile that should take it this share of the whole sweep.
constexpr double kProbeShare = 0.01;

class Lanes {
 public:
  explicit Lanes(const Sweep& sweep) : sweep_(sweep), reader_(sweep), dealer_(first_deal()) {}

  void run() && {
    if (sweep_.crews.size() == 1 && sweep_.crews[0].lanes == 1)
      return work(0, *sweep_.crews[0].device);
    std::vector<std::jthread> threads;
    try {
      for (std::size_t crew = 0; crew < sweep_.crews.size(); ++crew) {
        // The main queue may still be making an input.
        sweep_.crews[crew].device->synchronize();
        for (int lane = 0; lane < sweep_.crews[crew].lanes; ++lane)
          threads.emplace_back(&Lanes::run_lane, this, crew, lane);
      }
      const auto have_ended = [&] {
        std::unique_lock lock(mutex_);
        return ended_changed_.wait_for(lock, Job::kPollPeriod / 2,
                                       [&] { return ended_ == threads.size(); });
      };
      while (!have_ended()) job_.check();
    } catch (...) {
      job_.fail(std::current_exception());
    }
    threads.clear();
    job_.rethrow();
  }

 private:
  Tiling search_in(const Crew& crew, const Box& box, const Footprint& limit,
                   std::int64_t count) const {
    TileSearch search = sweep_.search;
    std::tie(search.region, search.limit, search.count, search.tolerance) =
        std::tuple(box, limit, count, 100);
    search.measure = [&](const Box& tile) {
      return sweep_.measure(crew, find_regions(crew.plan, sweep_.wanted(tile)));
    };
    return find_tiling(search);
  }

  // Each device is sure of a first tile.
  Dealer first_deal() const {
    const Grid tiles(sweep_.search.region, sweep_.tiling.tile);
    std::vector<Dealer::Member> members;
    std::vector<Box> rest;
    for (const Crew& crew : sweep_.crews) {
      Box tile = tiles[std::ssize(members)];
      const double share = crew.speed * kProbeShare * static_cast<double>(tiles.count());
      for (double part = 1; crew.speed < 0.5 && part > share; part /= 2) {
        const Grid halves(tile, search_in(crew, tile, sweep_.search.limit, 2).tile);
        for (std::int64_t k = 1; k < halves.count(); ++k) rest.push_back(halves[k]);
        tile = halves[0];
      }
      members.push_back({crew.lanes, crew.contends, tile});
    }
    Dealer dealer(tiles, std::ssize(members), members);
    for (const Box& tile : rest) dealer.add(tile);
    return dealer;
  }

  void run_lane(std::size_t crew, int number) {
    try {
      const Job::Scope scope(&job_);
      Device& device = *sweep_.crews[crew].device;
      if (job_.trace)
        job_.trace->name_track(fmt::format("{} lane {}", to_text(device.place()), number + 1));
      Device& lane = device.lane(number);
      try {
        work(crew, lane);
      } catch (...) {
        job_.fail(std::current_exception());
        lane.synchronize();  // Its kernels may be using memory that is about to be given up.
      }
    } catch (...) {
      job_.fail(std::current_exception());
    }
    const std::lock_guard lock(mutex_);
    ++ended_;
    dealer_changed_.notify_all();
    ended_changed_.notify_all();
  }

  std::optional<Box> draw(std::size_t crew) {
    std::unique_lock lock(mutex_);
    for (;; dealer_changed_.wait_for(lock, Job::kPollPeriod)) {
      job_.check();
      const Dealer::Deal deal = dealer_.deal(crew);
      if (deal.tile || !deal.may_follow) return deal.tile;
    }
  }

  void work(std::size_t number, Device& lane) {
    const Crew& crew = sweep_.crews[number];
    Footprint limit = sweep_.search.limit;
    while (const std::optional<Box> tile = draw(number)) {
      const Clock::time_point start = Clock::now();
      const std::vector<Wanted> wanted = sweep_.wanted(tile);
      const Regions regions = find_regions(crew.plan, wanted);
      const Footprint peak = sweep_.measure(crew, regions).peak;
      if (!peak.within(limit) && split(number, *tile, limit)) continue;

      std::vector<std::optional<Buffer>> rooms;
      for (const Target& target : sweep_.targets) rooms.push_back(target.outlet->room(*tile));
      const Span span("tile");
      std::vector<Computed> results;
      try {
        results =
            execute(crew.plan, regions, wanted, {lane, reader_, voxels_in(*tile), false, rooms});
      } catch (const MemoryError&) {
        limit.at(lane.place()) = peak.at(lane.place()) / 3 * 2;
        if (split(number, *tile, limit)) continue;
        // The memory that this lane leaves may do for another.
        const std::lock_guard lock(mutex_);
        if (!dealer_.resign(number)) throw;
        return dealer_.give_back(number, *tile, Grid(*tile, tile->shape));
      }
      reader_.pass(*tile);
      for (std::size_t k = 0; k < results.size(); ++k)
        sweep_.targets[k].outlet->take(lane, *tile, std::move(results[k]));
      lane.synchronize();
      const std::lock_guard lock(mutex_);
      dealer_.report(number, *tile, std::chrono::duration<double>(Clock::now() - start).count());
      dealer_changed_.notify_all();
    }
  }

  // Gives the tile back in parts that are within `limit`, if there are such.
  bool split(std::size_t crew, const Box& tile, const Footprint& limit) {
    const Tiling parts = search_in(sweep_.crews[crew], tile, limit, 1);
    if (!parts.fits || parts.count == 1) return false;
    const std::lock_guard lock(mutex_);
    dealer_.give_back(crew, tile, Grid(tile, parts.tile));
    dealer_changed_.notify_all();
    return true;
  }

  const Sweep& sweep_;
  Job& job_ = *Job::current();
  BoxReader reader_;
  std::mutex mutex_;
  Dealer dealer_;
  std::condition_variable dealer_changed_;
  std::size_t ended_ = 0;
  std::condition_variable ended_changed_;
};

}  // namespace

void run_tiles(const Sweep& sweep) {
  for (const Target& target : sweep.targets) target.outlet->begin(sweep.tiling.tile);
  Lanes(sweep).run();
}

}  // namespace voxmill::runtime
