// Makes one sweep for some targets: its crews, lanes and tiles.
#pragma once

#include "runtime/choice.hpp"
#include "runtime/sweep.hpp"

namespace voxmill::runtime {

struct Request {
  std::vector<Target> targets;
  std::vector<Candidate> devices;
  Substitutes substitutes;
  /// Whether the nodes of reductions keep their tables.
  bool keeps_tables = true;
  /// Less working memory than the budget allows, after an allocation has failed.
  std::optional<Footprint> cap;
};

class Shaper {
 public:
  /// The budget is that of this thread's job.
  explicit Shaper(const Request& request) : request_(request) {}

  /// All at once on the first device.
  Sweep whole(Walk graph, std::vector<Target> targets);
  /// Whether a sweep from `whole` fits, but would gain from tiles.
  bool prefers_tiles(const Sweep& whole) const;
  /// The targets share a box that is not empty.
  Sweep tiled(const Walk& graph, std::vector<Target> targets);

  /// The memory for tiles, on the host and on the smallest device.
  Footprint work_memory();
  std::int64_t kept_memory();

 private:
  struct Wish {
    std::int64_t count = 1;
    double tolerance = 1;
  };

  Wish wish_for(const Plan& plan, const Demand& whole) const;
  double seconds(const Demand& demand) const;
  void search(Sweep& sweep, std::size_t crews, bool overlaps);
  Tiling search_lanes(Sweep& sweep, std::size_t crews);
  std::int64_t budget(Place place) const;

  const Request& request_;
  std::optional<Footprint> budgets_;
};

}  // namespace voxmill::runtime
