// Which samples a line filter's window takes.
#pragma once

#include <algorithm>
#include <cstdint>

#include "voxmill/graph/patterns.hpp"

namespace voxmill {

/// Of the 2 * radius + 1 places in a window, `count` from `first` on are used.
struct Extent {
  std::int64_t first = 0;
  std::int64_t count = 1;
};

/// Zero weights at either end are no taps, for correlations and maxima alike. That is how a window
/// is even or off centre, and why it meets no NaN or infinity beyond its own ends.
inline Extent extent_of(const pattern::Window& window) {
  const auto& weights = window.weights;
  const auto is_tap = [](double weight) { return weight != 0; };
  const auto first = std::find_if(weights.begin(), weights.end(), is_tap);
  if (first == weights.end()) return {0, 2 * window.radius + 1};
  const auto end = std::find_if(weights.rbegin(), weights.rend(), is_tap).base();
  return {first - weights.begin(), end - first};
}

}  // namespace voxmill
