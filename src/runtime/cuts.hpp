// Where to stop and store, when one sweep cannot do a whole graph.
#pragma once

#include <span>
#include <vector>

#include "runtime/regions.hpp"

namespace voxmill::runtime {

/// How many of the outline's stages need other samples than their own.
int count_windows(const Plan& outline);

/// The vertices to store so that the graph falls into two halves; none if it cannot be cut. With
/// `between_windows`, only a cut that shortens the halos will do.
std::vector<int> find_cut(const Plan& outline, const Regions& regions, bool between_windows);

/// The order in which the reductions of a graph can run.
class Levels {
 public:
  explicit Levels(const Walk& graph);

  /// Each list of reductions needs only those of the lists before it.
  const std::vector<std::vector<int>>& reductions() const { return reductions_; }
  /// Whether something that is not `in_sweep`, and runs at `level` or later, reads the vertex.
  bool is_read_later(int vertex, int level, const std::vector<bool>& in_sweep) const;

 private:
  std::vector<std::vector<int>> reductions_;
  std::vector<std::vector<int>> readers_;
  /// The last level at which each vertex would be computed.
  std::vector<int> last_;
  std::vector<bool> is_output_;
};

}  // namespace voxmill::runtime
