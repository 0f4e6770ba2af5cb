// Selection networks: one rank of each of several neighbouring windows, by minima and maxima alone.
#pragma once

#include <cstdint>
#include <vector>

#include "backends/shared/members.hpp"

namespace voxmill {

/// What the windows of a group of outputs have in common is sorted once, and cut down to the keys
/// that can still be an answer. Then the group is halved, and each half merges in what its own
/// windows share, until single windows are left (Adams, "Fast median filters using separable
/// sorting networks", 2021).
struct Network {
  /// Step `k` gives value `k`.
  struct Step {
    enum class Kind : std::uint8_t {
      key,     ///< The key at `keys[a]`.
      lower,   ///< Of values `a` and `b`.
      higher,  ///< The same.
      result   ///< Value `a` is the answer for `results[b]`.
    };

    Kind kind = Kind::key;
    std::int32_t a = 0;
    std::int32_t b = 0;

    friend bool operator==(const Step&, const Step&) = default;
  };

  Network(const Members& members, std::int64_t rank, const Shape& outputs);

  /// For each value, the last step that reads it.
  std::vector<std::int32_t> last_reads() const;
  /// The most values that are needed at one time.
  std::int64_t most_held() const;

  Shape group;
  std::vector<Step> steps;
  /// From the corner of the first window, in raster order.
  std::vector<Index> keys;
  /// From the first output.
  std::vector<Index> results;
};

}  // namespace voxmill
