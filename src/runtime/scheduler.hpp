// The sweeps of a request, as they are added one after another.
#pragma once

#include <string>
#include <vector>

#include "runtime/shaping.hpp"

namespace voxmill::runtime {

/// What the budget is too small for.
struct TooSmall {
  std::string what = "one tile";
};

class Scheduler {
 public:
  /// A target that fills a store, and the node that reads it.
  struct Stored {
    Target target;
    Image reader;
  };

  explicit Scheduler(const Request& given)
      : request(given), shaper(given), substitutes(given.substitutes) {}

  Walk walk_of(std::span<const Target> targets) const {
    return walk(images_of(targets), substitutes);
  }
  Stored stored(const Vertex& vertex, const Region& region) const;
  /// Adds tiled sweeps for targets that need no global kernel, and no frame too large for a tile.
  void add_all(const std::vector<Target>& targets);
  /// Adds one sweep whose tiles hold all that reductions and global operators need, as where these
  /// work on each frame or channel. False if no such tiles fit.
  bool add_by_frames(const Walk& graph, const std::vector<Target>& targets);

  const Request& request;
  Shaper shaper;
  /// The stores that the sweeps so far have filled.
  Substitutes substitutes;
  std::vector<Sweep> sweeps;

 private:
  void add_stores(const std::vector<Stored>& stores);
  void add_reductions(const Walk& graph, const std::vector<Target>& targets);
  void add_local(const std::vector<Target>& targets);
  std::optional<std::int64_t> slab_for(const Plan& outline, const Region& region, int number);
  bool add_projections(const Plan& outline, const std::vector<Target>& targets);
  bool cut(const Plan& outline, const std::vector<Target>& targets, const Tiling& tried);
  bool split_lines(const Plan& outline);
};

Node::Inputs inputs_of(const Plan& outline, const Stage& stage);

}  // namespace voxmill::runtime
