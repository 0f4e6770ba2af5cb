// The levels of `pattern::Reconstruction` while they rise to their limits.
//
// Sweeps through memory, forwards and backwards, raise a group of samples at a time and visit only
// the groups that are *due*, since a neighbour has risen. What many sweeps leave, as a winding path
// does, is finished by a flood from the highest level down, which raises no sample twice.
#pragma once

#include <array>
#include <vector>

#include "backends/cpu/simd/raising.hpp"
#include "core/lattice.hpp"
#include "voxmill/graph/operators/reconstruction.hpp"

namespace voxmill::cpu {

class Levels {
 public:
  /// For frames that fill `shape`.
  Levels(const pattern::Reconstruction& reconstruction, const Shape& shape);

  /// Sets `count` samples along x from `at` on. Both sources are readable to the end of a group.
  /// Threads may set different samples at once.
  void set(const Index& at, const std::byte* seeds, const std::byte* limits, std::int64_t count);
  /// Raises the levels for good, once every sample is set.
  void settle(std::int64_t threads);
  Buffer samples() const { return lattice_.samples_in(levels_); }

 private:
  enum Way : std::uint8_t { kForwards, kBackwards };

  /// Groups or steps, from `first` up to but not including `end`.
  struct Range {
    std::int64_t first = 0;
    std::int64_t end = 0;
  };

  /// Raises the groups that are due, and gives their number. `rose` hears of those that changed.
  std::int64_t sweep(Range groups, Way way, const auto& rose);
  void alert_neighbours(std::int64_t group, std::uint64_t risen);
  template <class T>
  std::int64_t flood(Range groups);

  Lattice lattice_;
  std::int64_t size_;
  RaisingKernels kernels_;
  Buffer levels_;
  Buffer limits_;
  /// To all neighbours, and to those that a sweep of either way takes from.
  std::vector<std::int64_t> steps_;
  std::array<std::vector<std::int64_t>, 2> taken_;
  /// The steps to later rows.
  std::vector<Range> rows_;
  bool has_rows_ = false;
  /// For each group: whether a level began below its limit, and whether it is due either way.
  std::vector<std::uint8_t> is_open_;
  std::array<std::vector<std::uint8_t>, 2> is_due_;
};

}  // namespace voxmill::cpu
