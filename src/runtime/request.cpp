// Runs the sweeps of a request, one after another.
#include <algorithm>
#include <utility>

#include "core/job.hpp"
#include "runtime/schedule.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::runtime {
namespace {

// False if the device ran out of memory, in which case nothing was delivered.
bool run_whole(const Sweep& sweep) {
  const Crew& crew = sweep.crews[0];
  const std::vector<Wanted> wanted = sweep.wanted();
  BoxReader reader;
  std::vector<Computed> results;
  try {
    results = execute(crew.plan, sweep.regions, wanted,
                      {*crew.device, reader, sweep.voxels(), sweep.keeps_tables});
  } catch (const MemoryError&) {
    // Where all that failed is the result's own memory, tiles cannot help.
    if (sweep.tiling.demand.peak.at(crew.device->place()) == 0) throw;
    return false;
  }
  for (std::size_t k = 0; k < results.size(); ++k)
    sweep.targets[k].outlet->take(*crew.device, wanted[k].box, std::move(results[k]));
  return true;
}

}  // namespace

void run_request(Walk graph, Request request) {
  Job& job = *Job::current();
  std::vector<Sweep> sweeps = schedule(std::move(graph), request);
  const std::int64_t before = job.total;
  for (const Sweep& sweep : sweeps) job.total += sweep.voxels();
  for (Sweep& next : sweeps) {
    const Sweep sweep = std::move(next);  // Its stores go when it does.
    if (sweep.is_tiled) {
      run_tiles(sweep);
    } else if (!run_whole(sweep)) {
      const Place place = sweep.crews[0].device->place();
      request.cap = request.cap.value_or(Footprint{INT64_MAX, INT64_MAX});
      request.cap->at(place) = sweep.tiling.demand.peak.at(place) / 2;
      job.done = job.total = before;
      Walk again = walk(images_of(request.targets), request.substitutes);
      return run_request(std::move(again), std::move(request));
    }
    for (const Target& target : sweep.targets) target.outlet->end();
  }
  job.done = job.total.load();
}

}  // namespace voxmill::runtime
