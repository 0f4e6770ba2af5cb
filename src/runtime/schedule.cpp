// Chooses between one piece and tiles, and finds the least budget for a request that is refused.
#include "runtime/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/job.hpp"
#include "runtime/block_store.hpp"
#include "runtime/budget.hpp"
#include "runtime/globals.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/runtime/settings.hpp"

namespace voxmill::runtime {
namespace {

std::vector<Sweep> sweeps_for(Walk graph, const Request& request) {
  Scheduler scheduler(request);
  std::vector<Sweep>& sweeps = scheduler.sweeps;
  const bool is_global = has_globals(graph);
  Sweep whole = scheduler.shaper.whole(std::move(graph), request.targets);
  const bool fits = whole.tiling.fits;
  if (!fits || (!is_global && scheduler.shaper.prefers_tiles(whole))) {
    try {
      is_global ? add_with_globals(scheduler) : scheduler.add_all(request.targets);
    } catch (const TooSmall&) {
      if (!fits) throw;
      sweeps.clear();
    }
  }
  const auto is_one_tile = [](const Sweep& sweep) { return sweep.tiling.count == 1; };
  if (fits && std::ranges::all_of(sweeps, is_one_tile)) {
    sweeps.clear();
    if (is_global && request.keeps_tables) keep_globals(scheduler, whole);
    sweeps.push_back(std::move(whole));
  }
  return std::move(sweeps);
}

[[noreturn]] void refuse(const Request& request, const std::string& what) {
  const bool is_users = Job::current()->memory.has_value();
  const std::int64_t budget = budget_at({});
  Request unbounded = request;
  unbounded.cap.reset();
  const auto suffices = [&](std::int64_t bytes) {
    stop_if_cancelled();
    Job trial;
    trial.memory = bytes;
    const Job::Scope scope(&trial);
    try {
      return !sweeps_for(walk(images_of(request.targets), request.substitutes), unbounded).empty();
    } catch (const TooSmall&) {
      return false;
    }
  };
  std::int64_t low = 0;
  std::int64_t high = 4096;
  while (high < std::int64_t{1} << 56 && !suffices(high)) low = std::exchange(high, high * 8);
  while (high - low > std::max<std::int64_t>(high / 2000, 1))
    (suffices((low + high) / 2) ? high : low) = (low + high) / 2;
  throw MemoryError(
      is_users && !request.cap
          ? fmt::format("memory is {}, which is too small for {}; the least that would do is {}",
                        bytes_text(budget), what, bytes_text(high))
          : fmt::format("too little memory is free for {}; the least that would do is {}", what,
                        bytes_text(high)));
}

}  // namespace

std::vector<Sweep> schedule(Walk graph, const Request& request) {
  try {
    std::vector<Sweep> sweeps = sweeps_for(std::move(graph), request);
    for (const Sweep& sweep : sweeps) {
      if (sweep.is_tiled) Job::current()->total += voxels_after(*sweep.targets[0].outlet);
    }
    return sweeps;
  } catch (const TooSmall& fault) {
    refuse(request, fault.what);
  }
}

}  // namespace voxmill::runtime
