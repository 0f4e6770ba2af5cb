#pragma once

#include <array>
#include <vector>

#include "filters/windows.hpp"

namespace voxmill::nearest {

/// The length of a step along each axis; 0 along those that are left alone.
using Steps = std::array<double, kAxisCount>;

/// Squared distances as integers, the *costs*, so that their order is the same on every device.
struct Metric {
  /// Steps that are within `tolerance` of simple ratios get those, which keeps costs small and ties
  /// exact. Refuses a grid that 64 bits cannot measure to about a millionth.
  Metric(std::string_view step, const Shape& shape, const Steps& steps, double tolerance);

  /// Leaves out what is farther than the root of `squared`.
  void limit_to(double squared);

  /// Those that have a step and more than one sample, in `pattern::kLineOrder`.
  std::vector<Axis> axes;
  /// The cost of one step along each of them.
  Index weights{};
  /// The distance that costs 1.
  double unit = 1;
  /// The greatest cost that counts.
  std::int64_t most = 0;
};

/// Refuses a value that is not finite and above zero.
Steps given_steps(const Scope& scope, const PerAxis<double>& spacing);

/// Refuses a grid on which the axes of `scope` are not at right angles. `remedy` ends the message.
void require_right_angles(const Scope& scope, const ImageInfo& info, std::string_view remedy);

}  // namespace voxmill::nearest
